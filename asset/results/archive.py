"""The result file: a ZIP archive of one JSON header and NumPy arrays."""

import io
import json
import os
import secrets
import zipfile
from collections.abc import Hashable
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

FORMAT = "asset-result"
VERSION = 3
_HEADER = "header.json"


def encode_id(key: Hashable) -> Any:
    """A neuron's id as JSON holds it; tuples become lists."""
    if isinstance(key, np.generic):
        key = key.item()
    if isinstance(key, tuple):
        return [encode_id(part) for part in key]
    if isinstance(key, bytes):
        return {"bytes": key.hex()}
    if key is None or isinstance(key, str | int | float):
        return key
    raise TypeError(
        f"the id {key!r} cannot be saved: ids must be numbers, text, bytes or tuples of these"
    )


def decode_id(value: Any) -> Hashable:
    """The inverse of :func:`encode_id`."""
    if isinstance(value, list):
        return tuple(map(decode_id, value))
    return bytes.fromhex(value["bytes"]) if isinstance(value, dict) else value


def table_arrays(folder: str, table: Any) -> dict[str, np.ndarray]:
    """The columns of a dataclass of arrays, by their names in the file."""
    return {f"{folder}/{name}": array for name, array in vars(table).items()}


def table_from(arrays: dict[str, np.ndarray], folder: str, kind: Any) -> Any:
    """The inverse of :func:`table_arrays`."""
    return kind(*(arrays[f"{folder}/{column.name}"] for column in fields(kind)))


def write(path: Path, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Write beside ``path``, then rename: it holds the old file or the whole new one."""
    text = json.dumps({"format": FORMAT, "version": VERSION, **header}, indent=1)
    target = Path(os.path.realpath(path))
    draft = target.parent / f".asset-{secrets.token_hex(8)}.part"
    try:
        with open(draft, "xb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                with archive.open(_HEADER, "w") as member:
                    member.write(text.encode())
                for name, array in arrays.items():
                    # The digits of spike times are noise, which takes long to compress in vain.
                    plain = zipfile.ZipInfo(f"{name}.npy")
                    entry = plain if name == "times/times" else plain.filename
                    with archive.open(entry, "w", force_zip64=True) as member:
                        np.save(member, array, allow_pickle=False)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        if draft.exists():
            draft.unlink()


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    # Read to the end first: only there is the checksum tested, and NumPy parses whatever it gets.
    return np.load(io.BytesIO(archive.read(name)), allow_pickle=False)


def read(path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header and arrays; ``ValueError`` names what is wrong with any other file."""
    with open(path, "rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            header = json.loads(archive.read(_HEADER)) if _HEADER in archive.namelist() else {}
            is_ours = isinstance(header, dict) and header.get("format") == FORMAT
            if is_ours and header["version"] in range(1, VERSION + 1):
                return header, {
                    name.removesuffix(".npy"): _array(archive, name)
                    for name in archive.namelist()
                    if name.endswith(".npy")
                }
        except MemoryError:
            raise
        except Exception as error:  # ZIP, its codecs and NumPy's parser share no type of error
            raise ValueError(
                f"{path} is truncated, damaged or not an asset result ({error})"
            ) from None
    if not is_ours:
        raise ValueError(f"{path} is not an asset result")
    raise ValueError(
        f"{path} has format version {header['version']!r}, but this release reads up to version "
        f"{VERSION}: upgrade with `pip install --upgrade asset-sse`"
    )
