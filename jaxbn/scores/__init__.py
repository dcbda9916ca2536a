"""The scores that a search can maximise. Higher is better for all of them.

Pass one as `score=`, by its name or as a settings object such as `BDeu(ess=10)`.
"""

from jaxbn.scores.discrete.named import (
    AIC,
    BIC,
    EBIC,
    FNML,
    K2,
    QNML,
    BDeu,
    BDm,
    BDs,
    Custom,
    LogLikelihood,
)
from jaxbn.scores.extender import Extender
from jaxbn.scores.local import LocalScores, Workload
from jaxbn.scores.score import Score

__all__ = [
    "AIC",
    "BIC",
    "EBIC",
    "FNML",
    "K2",
    "QNML",
    "BDeu",
    "BDm",
    "BDs",
    "Custom",
    "Extender",
    "LocalScores",
    "LogLikelihood",
    "Score",
    "Workload",
]
