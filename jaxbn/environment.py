"""JAX's settings for the processes that jaxbn owns. It reads them on import."""

import contextlib
import os
from pathlib import Path


def jax_defaults() -> dict[str, str]:
    settings = {
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    with contextlib.suppress(OSError, RuntimeError):  # without a cache, every run compiles
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jaxbn"
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        settings["JAX_COMPILATION_CACHE_DIR"] = str(cache)
    return settings
