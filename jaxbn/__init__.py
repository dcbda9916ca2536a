"""Learn the structure of discrete Bayesian networks with JAX."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from jaxbn.errors import InputError, JaxbnWarning
from jaxbn.version import __version__

if TYPE_CHECKING:
    from jaxbn import operators
    from jaxbn.api import learn, score
    from jaxbn.experiments.networks import load_network
    from jaxbn.graphs.metrics import compare
    from jaxbn.methods.dm_gabn import DMGABN
    from jaxbn.methods.miga import MIGA
    from jaxbn.result import Result

# Imported on first use, so that `jaxbn --help` and `jaxbn sample` do not wait for JAX.
_HOMES = {
    "DMGABN": "methods.dm_gabn",
    "MIGA": "methods.miga",
    "Result": "result",
    "compare": "graphs.metrics",
    "learn": "api",
    "load_network": "experiments.networks",
    "score": "api",
}

__all__ = [
    "DMGABN",
    "MIGA",
    "InputError",
    "JaxbnWarning",
    "Result",
    "__version__",
    "compare",
    "learn",
    "load_network",
    "operators",
    "score",
]


def __getattr__(name: str) -> Any:
    if name == "operators":
        return import_module("jaxbn.operators")
    if name in _HOMES:
        return getattr(import_module(f"jaxbn.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'jaxbn' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
