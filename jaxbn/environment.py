"""Settings for the processes that jaxbn owns: a command, and a sweep's workers.

The library changes none of them. JAX reads its own on import, and the user's variables win.
"""

import contextlib
import gc
import os
from collections.abc import Iterator
from pathlib import Path

# With jaxlib 0.10, these compile in 40% of the time, and what they make runs up to a third slower.
_QUICK_FLAGS = (
    "--xla_cpu_use_fusion_emitters=false --xla_backend_optimization_level=1 "
    "--xla_cpu_parallel_codegen_split_count=2"
)

_is_owned = False
_traces: Path | None = None


def own_this_process() -> None:
    global _is_owned, _traces
    _is_owned = True
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    with contextlib.suppress(OSError, RuntimeError):  # without a cache, every run compiles
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jaxbn"
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
        _traces = cache


def traces_folder() -> Path | None:
    return _traces


def compile_quickly() -> None:
    """For a run that takes less time than its compiling. Later releases lack the first flag."""
    from importlib.metadata import version

    if _is_owned and version("jaxlib").startswith("0.10."):
        os.environ.setdefault("XLA_FLAGS", _QUICK_FLAGS)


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
