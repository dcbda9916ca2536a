"""Settings for the processes that jaxbn owns: a command, and a sweep's workers.

The library changes none of them. JAX reads its own on import, and the user's variables win.
"""

import contextlib
import gc
import os
import re
import sys
import warnings
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

# With jaxlib 0.10, these compile in half the time, and what they make runs up to a third slower.
_QUICK_FLAGS = (
    "--xla_cpu_use_fusion_emitters=false --xla_backend_optimization_level=1 "
    "--xla_cpu_parallel_codegen_split_count=2"
)
_UNREADABLE_PROGRAM = r"Error reading persistent compilation cache entry for '([\w.-]+)'"

_is_owned = _is_short = False
_cache: Path | None = None


def own_this_process() -> None:
    global _is_owned, _cache
    _is_owned = True
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    with contextlib.suppress(OSError, RuntimeError):  # without a cache, every run compiles
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jaxbn"
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
        _cache = cache
    # JAX then compresses its programs with zlib, whose checksum finds damage. Its zstd has none.
    for module in ("zstandard", "compression.zstd"):
        sys.modules.setdefault(module, None)  # type: ignore[arg-type]
    warnings.filterwarnings("always", _UNREADABLE_PROGRAM)
    warnings.showwarning = healing_the_cache(warnings.showwarning)


def healing_the_cache(show_warning: Callable[..., None]) -> Callable[..., None]:
    """JAX warns of a damaged program and compiles it again, but never replaces a file."""

    def heal_or_show(message: Warning | str, *details: Any, **more: Any) -> None:
        unreadable = re.match(_UNREADABLE_PROGRAM, str(message))
        files = _cache.glob(f"{unreadable[1]}-*-cache") if unreadable and _cache else ()
        if not any(list(map(_delete_if_damaged, files))):
            show_warning(message, *details, **more)

    return heal_or_show


def _delete_if_damaged(program: Path) -> bool:
    with contextlib.suppress(OSError):
        try:
            zlib.decompress(program.read_bytes())
        except zlib.error:
            program.unlink()
            return True
    return False


def cache_folder() -> Path | None:
    return _cache


def expect_a_short_run() -> None:
    """One that takes less time than its compiling."""
    from importlib.metadata import version

    global _is_short
    if _is_short := _is_owned:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle ones spin for a while
        if version("jaxlib").startswith("0.10."):  # later releases lack the first flag
            os.environ.setdefault("XLA_FLAGS", _QUICK_FLAGS)


def is_short() -> bool:
    return _is_short


@contextlib.contextmanager
def importing() -> Iterator[None]:
    """Modules live until the end, so looking for garbage among them is a waste of time."""
    if not _is_owned:
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
