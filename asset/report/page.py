"""The HTML report: one file, with nothing to fetch."""

import functools
import hashlib
import zlib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

from asset.cli.messages import in_options
from asset.core.extras import require
from asset.core.wording import counted
from asset.plot.style import color_of
from asset.report import findings
from asset.report.explorer import encoded, explorer
from asset.report.figures import Figures, draw_figures
from asset.report.paragraph import methods
from asset.report.settings import python_call, settings_table
from asset.report.tables import short_tables
from asset.results import Matches, Result, groups
from asset.results.result import named

#: In bytes. The figures get what the spikes and the tables leave of the page.
_PAGE_BYTES, _SPIKE_ROOM, _TABLE_ROOM = 9_800_000, 3_500_000, 1_000_000
_SCRIPTS = "spikes.js", "plots.js", "occurrences.js", "tables.js", "explorer.js", "files.js"


def require_libraries(purpose: str) -> None:
    for library in "matplotlib", "jinja2", "plotly":
        require(library, "plot", purpose)


def _source(name: str) -> str:
    return (files("asset.report") / "templates" / name).read_text("utf-8")


@functools.cache
def _template() -> Any:
    """With the style and the scripts, and the digests that let only those scripts run."""
    import jinja2
    from plotly.offline import get_plotlyjs

    library = get_plotlyjs().encode()
    script = "".join(map(_source, _SCRIPTS))
    digests = (hashlib.sha256(each).digest() for each in (library, script.encode()))
    own = {
        "library": encoded(zlib.compress(library, 1)),
        "script": script,
        "digests": list(map(encoded, digests)),
        "style": _source("page.css"),
        "color_of": color_of,
        "counted": counted,
        "groups_heading": groups.HEADING,
    }
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(_source("page.html"), own)


def _fitting(contents: Mapping[str, bytes], room: int) -> dict[str, str]:
    """As many as fit, encoded."""
    kept = {}
    for name, content in contents.items():
        if len(text := encoded(content)) <= room:
            kept[name], room = text, room - len(text)
    return kept


def render(result: Result, figures: Figures, beside: Sequence[str] = ()) -> str:
    """``beside`` names the files written with it. It links to none, as it may be mailed."""
    history, template = result.history, _template()
    worded = in_options if history.command else str
    tables = {name: zlib.compress(content, 3) for name, content in short_tables(result).items()}
    content = {
        "noun": "Matches" if isinstance(result, Matches) else "Sequences",
        "result": result,
        "history": history,
        "summary": worded(result.summary()),
        "caveats": findings.caveats(result),
        "scope": {title: list(map(worded, own)) for title, own in result.scope().items() if own},
        "advice": findings.advice(result),
        "explained": functools.partial(findings.explained, result),
        "terms": findings.terms(result),
        "motifs": findings.motif_table(result),
        "groups": findings.group_table(result),
        "group_kinds": groups.kinds_text(result.groups),
        "sses": findings.sse_table(result),
        "significance": findings.significance(result) if result.tested else "",
        "methods": methods(result).split("\n\n"),
        "call": python_call(result),
        "settings": settings_table(result),
        "figures": figures,
        "explorer": explorer(result, _SPIKE_ROOM),
        "tables": _fitting(tables, _TABLE_ROOM),
        "beside": beside,
    }
    room = _PAGE_BYTES - len(template.render(content, sources={}).encode(errors="backslashreplace"))
    drawings = {figure.file: figure.svg for figure in figures.every()}
    return str(template.render(content, sources=_fitting(drawings, room)))


def html_report(
    result: Result,
    *,
    title: str | None = None,
    command: str | None = None,
    notes: tuple[str, ...] = (),
) -> str:
    """One self-contained page with the findings, figures, every occurrence and the methods.

    Parameters
    ----------
    result : Result
    title : str, optional
        The name of the recording, in place of that in the result's ``history``.
    command : str, optional
        Likewise, the command that gave the result.
    notes : tuple of str
        Warnings to show at the top, after those of the search.
    """
    result = named(result, title, command, notes)
    require_libraries("The report")
    return render(result, draw_figures(result))
