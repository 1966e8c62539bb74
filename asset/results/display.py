"""Short tables and lists, as text and as HTML."""

import html
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import quantities as pq

from asset.core.wording import number_text

Table = list[list[str]]
ROWS_SHOWN = 20


def brief(items: Sequence[Any], limit: int = 6) -> str:
    """The first few items on one line, with no character that a terminal would act on."""
    texts = [str(item) for item in items[:limit]]
    shown = [text if text.isprintable() else repr(text) for text in texts]
    return ", ".join(shown + ["..."] * (len(items) > limit))


def format_times(times: pq.Quantity, trials: np.ndarray | None, limit: int = 3) -> str:
    """The first few occurrences on one line."""
    texts = [f"{time:.3f} s" for time in times.magnitude[: limit + 1]]
    if trials is not None:
        texts = [f"{text} in trial {trial}" for text, trial in zip(texts, trials, strict=False)]
    return brief(texts, limit)


def median_speed(speeds: np.ndarray) -> str:
    """In either direction; blank if there is none."""
    return number_text(float(np.median(np.abs(speeds))), 2) if len(speeds) else ""


def bits_text(bits: float) -> str:
    return number_text(bits, 2)


def as_text(table: Table) -> str:
    """Aligned columns; the first row is the heading."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)


def as_html(table: Table) -> str:
    """An HTML table; the first row is the heading."""

    def line(row: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) + "</tr>"

    body = "".join(line(row, "td") for row in table[1:])
    return f"<table><thead>{line(table[0], 'th')}</thead><tbody>{body}</tbody></table>"


def page_as_text(parts: Sequence[str | Table], lists: dict[str, list[str]]) -> str:
    """Paragraphs and tables, and then the lists."""
    texts = [part if isinstance(part, str) else as_text(part) for part in parts]
    return "\n".join(filter(None, [*texts, lists_as_text(lists)]))


def page_as_html(parts: Sequence[str | Table], lists: dict[str, list[str]]) -> str:
    texts = [f"<p>{html.escape(p)}</p>" if isinstance(p, str) else as_html(p) for p in parts]
    return "".join([*texts, lists_as_html(lists)])


def lists_as_text(lists: dict[str, list[str]]) -> str:
    """Each heading that has items, wrapped for a terminal."""
    wrapper = textwrap.TextWrapper(96, "- ", "  ", break_on_hyphens=False)
    return "\n".join(
        "\n".join([f"{heading}:", *map(wrapper.fill, items)])
        for heading, items in lists.items()
        if items
    )


def lists_as_html(lists: dict[str, list[str]]) -> str:
    """Each heading that has items."""
    return "".join(
        f"<b>{heading}</b><ul>{''.join(f'<li>{html.escape(item)}</li>' for item in items)}</ul>"
        for heading, items in lists.items()
        if items
    )
