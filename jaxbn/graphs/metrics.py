"""How near a learned graph is to the true one."""

from dataclasses import dataclass

from jaxbn.data.schema import Edge
from jaxbn.graphs.equivalence import class_marks, compelled_arcs
from jaxbn.graphs.graph import GraphLike, arcs_in


@dataclass(frozen=True)
class Comparison:
    """How a learned graph differs from the true one.

    Each F1 runs from 0 to 1, and higher is better. For the distances, lower is better.

    Attributes:
        correct: The number of arcs that both graphs have, in the same direction.
        extra: The number of learned arcs between nodes that the true graph does not join.
        missing: The number of true arcs between nodes that the learned graph does not join.
        reversed: The number of arcs that both graphs have, in opposite directions.
        f1_directed: F1 in which a reversed arc is wrong.
        f1_skeleton: F1 in which a reversed arc is right.
        f1_lenient: F1 in which a reversed arc is half right, as in the DM-GABN paper's tables.
        f1_cpdag: F1 of the two equivalence classes, so that a direction which no data could decide
            does not count as an error. It is usually the fairest measure.
        hamming: extra + missing + reversed / 2, as in the DM-GABN paper's tables.
        shd: The structural Hamming distance, extra + missing + reversed. The CGASA paper calls it
            the Hamming distance.
        shd_cpdag: The number of pairs on which the two equivalence classes differ.
    """

    correct: int
    extra: int
    missing: int
    reversed: int
    f1_directed: float
    f1_skeleton: float
    f1_lenient: float
    f1_cpdag: float
    hamming: float
    shd: int
    shd_cpdag: int


def compare(learned: GraphLike, truth: GraphLike) -> Comparison:
    """Measure how close a learned graph is to the true one.

    Args:
        learned: A result, a network, a graph, or a list of (parent, child) pairs.
        truth: The true graph, in any of the same forms.

    Returns:
        The counts of right and wrong arcs, with F1 scores and distances. Two empty graphs have an
            F1 of 1.

    Raises:
        InputError: If either graph has a cycle.

    Examples:
        >>> import jaxbn
        >>> comparison = jaxbn.compare([("b", "a"), ("b", "c")], [("a", "b"), ("b", "c")])
        >>> comparison.reversed, comparison.f1_directed, comparison.f1_cpdag
        (1, 0.5, 1.0)
    """
    ours, theirs = set(arcs_in(learned)), set(arcs_in(truth))
    marks, true_marks = _marks(ours, "the learned arcs"), _marks(theirs, "the true arcs")
    correct = len(ours & theirs)
    reverse = sum((child, parent) in theirs for parent, child in ours)
    extra, missing = len(ours) - correct - reverse, len(theirs) - correct - reverse
    alike = len(marks & true_marks)

    def f1(right: float) -> float:
        return 2 * right / (len(ours) + len(theirs)) if ours or theirs else 1.0

    return Comparison(
        correct=correct,
        extra=extra,
        missing=missing,
        reversed=reverse,
        f1_directed=f1(correct),
        f1_skeleton=f1(correct + reverse),
        f1_lenient=_lenient_f1(correct + reverse / 2, extra + missing),
        f1_cpdag=f1(alike),
        hamming=extra + missing + reverse / 2,
        shd=extra + missing + reverse,
        shd_cpdag=extra + missing + correct + reverse - alike,
    )


def _lenient_f1(right: float, wrong: int) -> float:
    """Precision is right / (right + extra) and recall right / (right + missing)."""
    return 2 * right / (2 * right + wrong) if right or wrong else 1.0


def _marks(arcs: set[Edge], what: str) -> frozenset[object]:
    return class_marks(arcs, arcs - compelled_arcs(arcs, what))
