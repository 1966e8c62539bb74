"""CSV, TSV and other text tables."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import IO

from asset.io import frames, tables, wide
from asset.io.columns import is_time, words
from asset.io.errors import ReadError, reading_as
from asset.io.options import Options
from asset.io.source import Source
from asset.io.text_table import TextTable
from asset.spikes.labels import curation_labels
from asset.spikes.record import SpikeRecord

_AXIONS_WELLS = re.compile(r'(?im)^[ \t",;]*Well\sInformation"? *(?:[,;\t]|$)')
_INSCOPIX_HEAD = re.compile(
    r'(?:.*\n){0,20}?(?P<corner>[ "]*)(?P<names>(?P<mark>[,;\t|]).*)\n\s*'
    r'"?Time ?\(s\)/Cell\sStatus"?(?P<verdicts>.*)',
    re.IGNORECASE,
)
_NOT_TEXT = "it is not {} text: if it is text at all, give encoding= (such as utf-16 or cp1252)"


def _open_zip(path: Path, mode: str, encoding: str) -> IO[str]:
    with zipfile.ZipFile(path) as archive:
        # macOS adds a folder of its own to every archive.
        names = [n for n in archive.namelist() if not n.endswith("/") and n[:8] != "__MACOSX"]
        if len(names) != 1:
            raise ReadError(f"it is an archive of {len(names)} files: unpack it first")
        return io.TextIOWrapper(archive.open(names[0]), encoding)


#: For compressed files, by suffix.
OPENERS: dict[str, Callable[..., IO[str]]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
}


def read_text(path: Path, encoding: str | None) -> str:
    """The file's text, with every kind of line end as a newline."""
    opener = OPENERS.get(path.suffix.lower(), open)
    with reading_as("text"):
        try:
            with opener(path, "rt", encoding=encoding or "utf-8-sig") as file:
                text = file.read()
        except UnicodeError:
            raise ReadError(_NOT_TEXT.format(encoding or "UTF-8")) from None
        except LookupError:
            raise ReadError(f"encoding={encoding!r} is not a known encoding") from None
    if "\0" in text:
        raise ReadError(_NOT_TEXT.format(encoding or "UTF-8"))
    if not text or text.isspace():
        raise ReadError("it is empty")
    return text


def _of_inscopix(text: str, head: re.Match[str], options: Options) -> SpikeRecord:
    """Each cell's status, and the name of the times, are in a row below the header."""
    above, below = text[: head.start("corner")], text[head.end() :]
    table = TextTable(f"{above}Time (s){head['names']}\n{below}", options)
    verdicts = [word for cell in head["verdicts"].split(head["mark"]) if (word := cell.strip(' "'))]
    if len(verdicts) != len(table.names) - 1:
        raise ReadError(f"it has {len(table.names) - 1} cells, but {len(verdicts)} statuses")
    kept = [verdicts[place - 1] for place in wide.columns_of(table, options).units]
    labels = curation_labels({"label": kept}, len(kept))
    return replace(frames.record_of(table, options), labels=labels)


def read(path: Path, options: Options) -> Source:
    """A table with a row for each spike, or a column or row for each unit."""
    text = read_text(path, options.encoding)
    if head := _INSCOPIX_HEAD.match(text):
        return Source([_of_inscopix(text, head, options)])
    # Axion's spike lists have notes beside their first rows, and a table of the wells at the end.
    wells = _AXIONS_WELLS.search(text, max(len(text) - 2**16, 0))
    table = TextTable(text if wells is None else text[: wells.start()], options)
    names = [words(name) for name in table.names]
    if ["electrode"] in names and (wells or ["investigator"] in names):
        table.keep(
            [p for p, name in enumerate(table.names) if is_time(name) or names[p] == ["electrode"]]
        )
    return Source([tables.record_of(table, options)])
