"""Writing files so that nothing is lost or left half-written."""

import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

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
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path with the same ending, which becomes `path` only if the block succeeds."""
    path = path.resolve()
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        if path.exists():
            scratch.chmod(path.stat().st_mode)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
