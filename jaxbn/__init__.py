"""Learn the structure of discrete Bayesian networks with JAX."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from jaxbn.errors import InputError, JaxbnWarning
from jaxbn.version import __version__

if TYPE_CHECKING:
    from jaxbn import operators, scores
    from jaxbn.api import learn
    from jaxbn.confidence.settings import Bootstrap
    from jaxbn.data.inspection import inspect
    from jaxbn.estimator import StructureLearner
    from jaxbn.experiments.networks import load_network
    from jaxbn.experiments.random_networks import random_network
    from jaxbn.experiments.reports.report import report
    from jaxbn.experiments.sweeps.sweep import sweep
    from jaxbn.exports.drawing import plot
    from jaxbn.exports.saving import save
    from jaxbn.fitting import log_likelihood
    from jaxbn.given_graph import fit, score
    from jaxbn.graphs.graph import Graph
    from jaxbn.graphs.metrics import compare
    from jaxbn.graphs.network import Network
    from jaxbn.loading import load
    from jaxbn.methods.aesl_ga import AESLGA
    from jaxbn.methods.cgasa import CGASA
    from jaxbn.methods.dm_gabn import DMGABN
    from jaxbn.methods.ekga_bn import EKGABN
    from jaxbn.methods.exact import Exact
    from jaxbn.methods.gasa import GASA
    from jaxbn.methods.genetic import GeneticAlgorithm
    from jaxbn.methods.hybrid_sla import HybridSLA
    from jaxbn.methods.inter_iamb import InterIAMB
    from jaxbn.methods.memetic import Memetic
    from jaxbn.methods.miga import MIGA
    from jaxbn.methods.mmhc import MMHC
    from jaxbn.methods.psx import PSX
    from jaxbn.methods.sa import SA
    from jaxbn.methods.saiyanh import SaiyanH
    from jaxbn.methods.siga import SIGA
    from jaxbn.methods.tabu import Tabu
    from jaxbn.result import Result

# Imported on first use, so that `jaxbn --help` and `jaxbn sample` do not wait for JAX.
_HOMES = {
    "DMGABN": "methods.dm_gabn",
    "MIGA": "methods.miga",
    "Memetic": "methods.memetic",
    "AESLGA": "methods.aesl_ga",
    "CGASA": "methods.cgasa",
    "EKGABN": "methods.ekga_bn",
    "GASA": "methods.gasa",
    "HybridSLA": "methods.hybrid_sla",
    "PSX": "methods.psx",
    "SA": "methods.sa",
    "SIGA": "methods.siga",
    "GeneticAlgorithm": "methods.genetic",
    "Exact": "methods.exact",
    "MMHC": "methods.mmhc",
    "InterIAMB": "methods.inter_iamb",
    "SaiyanH": "methods.saiyanh",
    "Result": "result",
    "Tabu": "methods.tabu",
    "compare": "graphs.metrics",
    "inspect": "data.inspection",
    "StructureLearner": "estimator",
    "learn": "api",
    "load_network": "experiments.networks",
    "random_network": "experiments.random_networks",
    "sweep": "experiments.sweeps.sweep",
    "report": "experiments.reports.report",
    "score": "given_graph",
    "fit": "given_graph",
    "Bootstrap": "confidence.settings",
    "Graph": "graphs.graph",
    "Network": "graphs.network",
    "load": "loading",
    "log_likelihood": "fitting",
    "plot": "exports.drawing",
    "save": "exports.saving",
}

__all__ = [
    "AESLGA",
    "CGASA",
    "DMGABN",
    "EKGABN",
    "GASA",
    "MIGA",
    "MMHC",
    "PSX",
    "SA",
    "SIGA",
    "Bootstrap",
    "Exact",
    "GeneticAlgorithm",
    "Graph",
    "HybridSLA",
    "InputError",
    "InterIAMB",
    "JaxbnWarning",
    "Memetic",
    "Network",
    "Result",
    "SaiyanH",
    "StructureLearner",
    "Tabu",
    "__version__",
    "compare",
    "fit",
    "inspect",
    "learn",
    "load",
    "load_network",
    "log_likelihood",
    "operators",
    "plot",
    "random_network",
    "report",
    "save",
    "score",
    "scores",
    "sweep",
]


def __getattr__(name: str) -> Any:
    if name in ("operators", "scores"):
        return import_module(f"jaxbn.{name}")
    if name in _HOMES:
        return getattr(import_module(f"jaxbn.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'jaxbn' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
