"""How near a learned graph is to the true one."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from jaxbn.data.schema import Edge
from jaxbn.graphs.equivalence import class_marks, compelled_arcs
from jaxbn.graphs.graph import arcs_in


class HasEdges(Protocol):
    @property
    def edges(self) -> Iterable[Edge]: ...


@dataclass(frozen=True)
class Comparison:
    correct: int
    extra: int
    missing: int
    reversed: int
    f1_directed: float  # a reversed arc is wrong
    f1_skeleton: float  # a reversed arc is right
    f1_lenient: float  # a reversed arc is half right, as in the DM-GABN paper's tables
    f1_cpdag: float  # a pair is right if both equivalence classes mark it alike
    hamming: float  # extra + missing + reversed / 2, as in the DM-GABN paper's tables
    shd: int  # extra + missing + reversed; the CGASA paper calls this the Hamming distance
    shd_cpdag: int  # pairs that the equivalence classes mark differently


def compare(learned: HasEdges | Iterable[Edge], truth: HasEdges | Iterable[Edge]) -> Comparison:
    """Each DAG is a list of (parent, child) pairs, a result or a network. Two empty ones agree."""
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
