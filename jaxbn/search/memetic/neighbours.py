"""The families and graphs that are one small change away from others."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from jaxtyping import Int32

from jaxbn.graphs.closure import descendants
from jaxbn.graphs.families import Members, arcs_of, graph_of, without_parent
from jaxbn.search.memetic.pool import UNSCORED, Ids, Pool
from jaxbn.search.problem import Problem
from jaxbn.search.runners_up import KEPT, Met


def with_a_parent_less(members: Members, problem: Problem) -> Members:
    return without_parent(*_optional_parents(members, problem))


def turned(members: Members, problem: Problem) -> Members:
    """The same members, with a parent as the child.

    The best families of a node with many children are made of those children, so extending them
    never leads to its own parents. Turning a family that has it as a parent does.
    """
    members, parent = _optional_parents(members, problem)
    around = np.column_stack([parent, without_parent(members, parent)])
    around[:, 1:].sort(axis=1)
    return allowed(around[:, :-1], problem)


def allowed(members: Members, problem: Problem) -> Members:
    return members[problem.constraints.allows(members)]


def _optional_parents(
    members: Members, problem: Problem
) -> tuple[Members, Int32[np.ndarray, "family"]]:
    """Each parent that is not required, beside a copy of its family."""
    family, parent = problem.constraints.removable_parents(members)
    return members[family], parent


def one_family_away(pool: Pool, best: Ids) -> Iterator[Met]:
    """The DAGs that lose least by giving one node another of its scored families."""
    child, is_below = pool.members[:, 0], descendants(graph_of(pool.members[best], pool.nodes))
    family, parent = arcs_of(pool.members)
    losses = pool.scores[best][child] - pool.scores
    losses[family[is_below[child[family], parent]]] = 0
    ids = np.flatnonzero((losses > 0) & (pool.scores > UNSCORED))
    for other in ids[losses[ids].argsort(kind="stable")[:KEPT]]:
        changed = np.where(np.arange(pool.nodes) == child[other], other, best)
        yield float(pool.totals(changed)), partial(graph_of, pool.members[changed], pool.nodes)
