"""The HTML report: one file, with nothing to fetch."""

import functools
import hashlib
import zlib
from collections.abc import Sequence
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
from asset.results import Matches, Result, groups
from asset.results.result import named

#: The spikes get the second number of bytes at most, and the figures what is left of the first.
_PAGE_BYTES, _SPIKE_ROOM = 9_800_000, 3_500_000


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
    script = "".join(map(_source, ("spikes.js", "plots.js", "explorer.js")))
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


def _sources(figures: Figures, room: int) -> dict[str, str]:
    """The content of as many figures as fit."""
    sources = {}
    for figure in figures.every():
        if len(source := f"data:image/svg+xml;base64,{encoded(figure.svg)}") <= room:
            sources[figure.file], room = source, room - len(source)
    return sources


def render(result: Result, figures: Figures, beside: Sequence[str] = ()) -> str:
    """``beside`` names the files that lie with the page, for it to link to."""
    history, template = result.history, _template()
    worded = in_options if history.command else str
    content = {
        "noun": "Matches" if isinstance(result, Matches) else "Sequences",
        "result": result,
        "history": history,
        "summary": worded(result.summary()),
        "caveats": findings.caveats(result),
        "scope": {heading: list(map(worded, items)) for heading, items in result.scope().items()},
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
        "beside": beside,
    }
    room = _PAGE_BYTES - len(template.render(content, sources={}).encode(errors="backslashreplace"))
    return str(template.render(content, sources=_sources(figures, room)))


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
