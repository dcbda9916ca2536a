"""The scores by name."""

from typing import TypeAlias

from jaxbn.errors import InputError, named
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
    ScoreFunction,
)
from jaxbn.scores.score import Score

SCORES: dict[str, type[Score]] = {
    kind.name: kind for kind in (BDm, BIC, AIC, EBIC, LogLikelihood, BDeu, BDs, K2, QNML, FNML)
}
AnyScore: TypeAlias = str | Score | ScoreFunction


def resolve_score(score: AnyScore) -> Score:
    if isinstance(score, Score):
        return score
    if isinstance(score, str):
        return named("score", score, SCORES)
    if isinstance(score, type) or not callable(score):
        raise InputError(
            f"score must be a name, settings such as BDeu(ess=10) or a function, not {score!r}"
        )
    return Custom(score)
