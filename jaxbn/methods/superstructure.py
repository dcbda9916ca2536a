"""The pairs of variables that a genetic search may join."""

import numpy as np
from jaxtyping import Bool

from jaxbn.scoring.association import pairwise_association
from jaxbn.scoring.independence import log_tail
from jaxbn.search.problem import Problem
from jaxbn_kernels.genotypes import Genome
from jaxbn_kernels.spreading import to_device
from jaxbn_kernels.types import PairValues

ROWS_PER_DEGREE_OF_FREEDOM = 10  # with fewer, the G-test is not trusted and the pair is kept


def find_genome(problem: Problem, test_level: float | None) -> Genome:
    """The loci are the pairs that test as dependent and that the constraints leave open."""
    association = pairwise_association(problem.scorer)
    arcs = np.asarray(problem.limits.optional)
    if test_level is not None:
        freedom = np.asarray(association.degrees_of_freedom)
        untestable = problem.table.rows_for_child.max() < ROWS_PER_DEGREE_OF_FREEDOM * freedom
        dependent = np.exp(log_tail(np.asarray(association.g_statistic), freedom)) < test_level
        arcs = arcs & (dependent | untestable)
    return genome_from(arcs, association.mi, association.nmi)


def genome_from(arcs: Bool[np.ndarray, "node node"], mi: PairValues, nmi: PairValues) -> Genome:
    pairs = np.argwhere(np.triu(arcs | arcs.T)).astype(np.int32)
    loci = np.pad(pairs, ((0, arcs.size // 2 - len(pairs)), (0, 0)))
    parts = arcs, arcs.T.copy(), loci, np.int32(len(pairs)), mi, nmi
    return Genome(*to_device(parts))
