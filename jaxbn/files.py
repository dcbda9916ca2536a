"""Writing files so that nothing is lost or left half-written, and reading those of settings."""

import os
import tomllib
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jaxbn.errors import InputError


def check_output(path: Path, endings: Sequence[str], sources: Iterable[object] = ()) -> None:
    """Refuse, before any work is done, a path that cannot or must not be written."""
    inputs = (Path(source).expanduser() for source in sources if isinstance(source, str | Path))
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"cannot write {path}: it is the input")
    if not path.name.lower().endswith(tuple(endings)):
        raise InputError(f"cannot write {path}: the name must end in one of {', '.join(endings)}")
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: the folder is read-only")


@contextmanager
def replacing(path: Path, folder: Path | None = None) -> Iterator[Path]:
    """A scratch path with the same ending, which becomes `path` only if the block succeeds.

    It is beside `path`, or in a `folder` on the same disk.
    """
    path = path.resolve()
    scratch = (folder or path.parent) / f".{uuid.uuid4().hex}{path.suffix}"
    try:
        yield scratch
        # Otherwise a power cut may keep the new name but not its content.
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if path.exists():
            scratch.chmod(path.stat().st_mode)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes, folder: Path | None = None) -> None:
    with replacing(path, folder) as scratch:
        scratch.write_bytes(content)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        reason = getattr(error, "strerror", f"it is not TOML in UTF-8: {error}")
        raise InputError(f"cannot read {path}: {reason}") from None
