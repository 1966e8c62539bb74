"""Finding a program's output from the folder, or the file, that the user names."""

from pathlib import Path

from asset.core.wording import listing
from asset.io.errors import ReadError


def holding(path: Path, pattern: str, depth: int = 1) -> list[Path]:
    """The nearest folders with such a file: the path's own, or those up to ``depth`` below it."""
    top = path if path.is_dir() else path.parent
    for level in range(depth + 1):
        if found := {file.parent for file in top.glob("*/" * level + pattern)}:
            return sorted(found)
    return []


def only(folders: list[Path], path: Path, missing: str) -> Path:
    """The one sorting among these."""
    if len(folders) == 1:
        return folders[0]
    names = listing(folder.relative_to(path) for folder in folders)
    cause = f"choose among {names}" if folders else f"no {missing}"
    if path in folders:
        cause += ", or give one of its own files"
    raise ReadError(f"it is not the folder of one sorting: {cause}")
