"""The pairs of variables that a genetic search may join."""

import numpy as np
from jaxtyping import Bool

from jaxbn._runtime.padding import pad_nodes
from jaxbn.search.problem import Problem
from jaxbn_kernels._runtime.spreading import to_device
from jaxbn_kernels.operators.genotypes import Genome
from jaxbn_kernels.types import PairValues


def find_genome(problem: Problem, test_level: float | None) -> Genome:
    """The loci are the pairs that test as dependent and that the constraints leave open."""
    mi, nmi, may_depend = problem.scores.dependence(test_level)
    return genome_from(pad_nodes(problem.constraints.optional) & may_depend, mi, nmi)


def genome_from(arcs: Bool[np.ndarray, "node node"], mi: PairValues, nmi: PairValues) -> Genome:
    pairs = np.argwhere(np.triu(arcs | arcs.T)).astype(np.int32)
    loci = np.pad(pairs, ((0, arcs.size // 2 - len(pairs)), (0, 0)))
    parts = arcs, arcs.T.copy(), loci, np.int32(len(pairs)), mi, nmi
    return Genome(*to_device(parts))
