"""The families that are one small change away from others."""

import numpy as np
from jaxtyping import Bool, Int32, Real

from jaxbn.scoring.members import Members, arcs_of, parent_counts, without_parent
from jaxbn.search.problem import Problem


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
    """Those with all their required parents, no forbidden one, and not too many."""
    child, (family, parent) = members[:, 0], arcs_of(members)

    def count(arcs: Bool[np.ndarray, "node node"]) -> Real[np.ndarray, "family"]:
        return np.bincount(family, arcs[parent, child[family]], len(members))

    parents, required = parent_counts(members), count(problem.required)
    complete = required == problem.fewest_parents[child]
    permitted = count(problem.optional) + required == parents
    return members[complete & permitted & (parents <= problem.most_parents[child])]


def _optional_parents(
    members: Members, problem: Problem
) -> tuple[Members, Int32[np.ndarray, "family"]]:
    """Each parent that is not required, beside a copy of its family."""
    family, parent = arcs_of(members)
    optional = ~problem.required[parent, members[family, 0]]
    return members[family[optional]], parent[optional]
