"""The versions that a result was made with."""

import platform
from functools import cache
from importlib.metadata import version

from jaxbn._runtime.version import __version__

_LIBRARIES = ("jax", "jaxlib", "numpy", "pandas", "scipy")


@cache
def versions() -> dict[str, str]:
    ours = {"jaxbn": __version__, "python": platform.python_version()}
    return ours | {name: version(name) for name in _LIBRARIES}
