"""Phase 2 of SaiyanH: directions from triples, then from the score, then from reach."""

from itertools import combinations

import numpy as np

from jaxbn.graphs.families import members_of
from jaxbn.graphs.orientation import Orientation
from jaxbn.scores.local import LOWEST_SCORE
from jaxbn.search.problem import Problem
from jaxbn.search.saiyanh.skeleton import Discrepancies, Pairs

_PASSES = 2


def direct_skeleton(
    skeleton: Pairs, discrepancies: Discrepancies, problem: Problem, rng: np.random.Generator
) -> Pairs:
    found = Orientation(skeleton, problem.constraints, rng)
    strength = np.where(found.joined, discrepancies.mmd, 0)
    around = {}  # each node's neighbours; the strongest nodes and edges come first
    for node in np.lexsort((rng.random(len(skeleton)), -strength.sum(1))).tolist():
        others = rng.permutation(np.flatnonzero(found.joined[node]))
        around[node] = others[np.argsort(-strength[node, others], kind="stable")].tolist()

    listed = [(*ends, node) for node, others in around.items() for ends in combinations(others, 2)]
    triples = np.array(listed, np.int64).reshape(-1, 3)
    for a, b, node in triples[discrepancies.made_dependent(triples)].tolist():
        found.point(a, node)
        found.point(b, node)

    edges = [(node, other) for node, others in around.items() for other in others]
    for lead in (_lead_in_score, _lead_in_reach) * _PASSES:
        for a, b in edges:
            if found.edges[a, b] and (margin := lead(found, a, b, problem)):
                found.point(*((a, b) if margin > 0 else (b, a)))
    found.follow_an_order()
    return found.graph


def _lead_in_score(found: Orientation, a: int, b: int, problem: Problem) -> float:
    """How much more a -> b adds to the arcs so far than b -> a."""
    children = [a, b, a, b]
    parents = found.graph[:, children]
    parents[b, 2] = parents[a, 3] = True
    families = members_of(parents)
    families[:, 0] = children
    plain_a, plain_b, grown_a, grown_b = problem.scores.families(families).clip(min=LOWEST_SCORE)
    return float((plain_a + grown_b) - (grown_a + plain_b))


def _lead_in_reach(found: Orientation, a: int, b: int, problem: Problem) -> float:
    """How many more (cause, effect) pairs a -> b connects than b -> a."""

    def connected(tail: int, head: int) -> int:
        above, below = found.reach[:, tail].copy(), found.reach[head].copy()
        above[tail] = below[head] = True
        return int((~found.reach[above][:, below]).sum())

    return float(connected(a, b) - connected(b, a))
