"""Writing files so that nothing is lost or left half-written, and reading those of settings."""

import io
import os
import sys
import tomllib
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from jaxbn.errors import InputError

STANDARD_INPUT = "-"


def check_output(path: Path, endings: Sequence[str], sources: Iterable[object] = ()) -> None:
    """Refuse, before any work is done, a path that cannot or must not be written."""
    if any(_is_same_file(path, source) for source in sources):
        raise InputError(f"cannot write {path}: it is the input file, which would be lost")
    if not path.name.lower().endswith(tuple(endings)):
        raise InputError(f"cannot write {path}: the name must end in one of {', '.join(endings)}")
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: the folder is read-only")


def _is_same_file(path: Path, source: Any) -> bool:
    """`source` is a path, an open file, standard input, or anything else that is no file."""
    if isinstance(source, str | os.PathLike) and os.fspath(source) == STANDARD_INPUT:
        source = sys.stdin
    with suppress(OSError, ValueError):  # one of them is not there, or is only in memory
        if isinstance(source, str | os.PathLike):
            return path.samefile(Path(source).expanduser())
        if isinstance(source, io.IOBase):
            return os.path.samestat(path.stat(), os.fstat(source.fileno()))
    return False


@contextmanager
def replacing(path: Path, folder: Path | None = None) -> Iterator[Path]:
    """A scratch path with the same ending, which becomes `path` only if the block succeeds.

    It is beside `path`, or in a `folder` on the same disk.
    """
    target = path.resolve()
    scratch = (folder or target.parent) / f".{uuid.uuid4().hex}{target.suffix}"
    try:
        yield scratch
        # Otherwise a power cut may keep the new name but not its content.
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)
    except OSError as error:  # which names the scratch file, or none
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_whole(path: Path, content: bytes, folder: Path | None = None) -> None:
    with replacing(path, folder) as scratch:
        scratch.write_bytes(content)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        reason = getattr(error, "strerror", f"it is not TOML in UTF-8: {error}")
        raise InputError(f"cannot read {path}: {reason}") from None
