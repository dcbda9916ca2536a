"""The file that a search in progress is stored in: plain data and arrays, and never a pickle."""

import json
import zipfile
import zlib
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

from jaxbn.errors import InputError
from jaxbn.files import replacing

FORMAT_VERSION = 1


def write(path: Path, contents: dict[str, Any]) -> None:
    """Named tuples become dicts, other sequences lists, and JAX's arrays NumPy's."""
    arrays: dict[str, Any] = {}

    def plain(value: Any) -> Any:
        if hasattr(value, "_asdict"):
            value = value._asdict()
        if isinstance(value, dict):
            return {name: plain(item) for name, item in value.items()}
        if isinstance(value, list | tuple | deque):
            return list(map(plain, value))
        if not hasattr(value, "shape"):
            return value
        array, name = np.asarray(value), f"array_{len(arrays)}"
        arrays[name] = np.packbits(array) if array.dtype == bool else array
        return {"array": name, "bits": array.shape if array.dtype == bool else None}

    text = json.dumps({"checkpoint_format": FORMAT_VERSION, **plain(contents)})
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, contents=np.frombuffer(text.encode(), np.uint8), **arrays)


def read(path: Path) -> dict[str, Any]:
    def with_arrays(entry: dict[str, Any]) -> Any:
        if entry.keys() != {"array", "bits"}:
            return entry
        array, shape = arrays[entry["array"]], entry["bits"]
        if shape is None:
            return array
        return np.unpackbits(array, count=int(np.prod(shape))).reshape(shape).view(bool)

    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            contents = json.loads(arrays["contents"].tobytes(), object_hook=with_arrays)
        is_newer = contents["checkpoint_format"] > FORMAT_VERSION
    except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path} is there, but is damaged or no checkpoint") from None
    if is_newer:
        raise InputError(f"{path} was written by a newer jaxbn; upgrade to resume it")
    return contents
