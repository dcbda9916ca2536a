"""Where the first graphs come from. They may have cycles, which the method's repair breaks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from jaxbn.errors import check_number
from jaxbn_kernels._runtime.spreading import to_device
from jaxbn_kernels.operators.genotypes import Genome, mi_guided_start, ordered_start
from jaxbn_kernels.types import Graphs, RandomKey

Seeding: TypeAlias = Callable[[RandomKey, Genome, int], Graphs]


@dataclass(frozen=True)
class MIGuidedSeeding:
    """MIGA's seeding, which favours pairs with high mutual information.

    Each graph draws a random threshold. Each pair whose normalised mutual information is above it
    gets an arc with probability 1/2.
    """

    def __call__(self, key: RandomKey, genome: Genome, pop: int) -> Graphs:
        return mi_guided_start(key, genome, pop)


@dataclass(frozen=True)
class RandomSeeding:
    """Gives each locus an arc with probability 1/2, in a random direction."""

    def __call__(self, key: RandomKey, genome: Genome, pop: int) -> Graphs:
        above_any_threshold = to_device(np.ones(genome.nmi.shape))
        return mi_guided_start(key, genome._replace(nmi=above_any_threshold), pop)


@dataclass(frozen=True)
class SparseSeeding:
    """Creates sparse graphs whose arcs follow a random order of the nodes.

    Attributes:
        arcs_per_node: The expected number of arcs, divided by the number of nodes.
    """

    arcs_per_node: float = 0.5

    def __post_init__(self) -> None:
        check_number("arcs_per_node", self.arcs_per_node, 0, 10**6)

    def __call__(self, key: RandomKey, genome: Genome, pop: int) -> Graphs:
        arcs = np.asarray(genome.arcs)
        nodes = np.count_nonzero(arcs.any(0) | arcs.any(1))
        return ordered_start(key, genome, pop, float(self.arcs_per_node * nodes))
