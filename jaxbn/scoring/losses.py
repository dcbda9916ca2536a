"""What each arc is worth to a graph."""

import numpy as np
from jaxtyping import Bool, Float64

from jaxbn.scoring.members import Members, arcs_of, members_of, stacked, without_parent
from jaxbn.scoring.scorer import Scorer


def losses_of(scorer: Scorer, families: Members) -> Float64[np.ndarray, "node node"]:
    """For each arc of the nodes' families, how much lower the score is without it."""
    child, parent = arcs_of(families)
    scores = scorer.families(stacked([families, without_parent(families[child], parent)]))
    losses = np.zeros((len(families),) * 2)
    losses[parent, child] = scores[child] - scores[len(families) :]
    return losses


def score_losses(scorer: Scorer, graph: Bool[np.ndarray, "node node"]) -> list[float]:
    """In the order of the arcs."""
    return losses_of(scorer, members_of(graph))[graph].tolist()
