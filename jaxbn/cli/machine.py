"""The device, and JAX's settings for a command's own process."""

import argparse
import contextlib
import os
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        metavar="D",
        help="cpu, gpu, gpu:N, or several for one run: gpu:0,1 or gpu:all (default: a GPU if any)",
    )


def configure_jax(device: str | None) -> None:
    """Defaults that JAX reads on import. The user's own variables win."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if device == "cpu":
        os.environ["JAX_PLATFORMS"] = "cpu"
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    with contextlib.suppress(OSError, RuntimeError):  # without a cache, every run compiles
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jaxbn"
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
