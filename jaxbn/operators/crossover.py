"""How two graphs make a child."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from jaxbn.errors import check_number
from jaxbn_kernels._runtime.draws import split
from jaxbn_kernels.operators.crossover import (
    parent_set_crossover,
    rare_arc_crossover,
    support_crossover,
    uniform_crossover,
)
from jaxbn_kernels.operators.genotypes import Genome
from jaxbn_kernels.operators.selection import Mating
from jaxbn_kernels.operators.structure import learn_blankets
from jaxbn_kernels.types import Graphs, RandomKey

Crossover: TypeAlias = Callable[[RandomKey, Graphs, Mating, Genome], Graphs]


@dataclass(frozen=True)
class UniformCrossover:
    """Takes each locus from one of the two graphs, at random.

    Attributes:
        own_share: The probability that a locus comes from the first graph.
    """

    own_share: float = 0.5

    def __post_init__(self) -> None:
        check_number("own_share", self.own_share, 0, 1)

    def __call__(self, key: RandomKey, graphs: Graphs, mating: Mating, genome: Genome) -> Graphs:
        return uniform_crossover(key, graphs, mating, float(self.own_share))


@dataclass(frozen=True)
class BlanketCrossover(UniformCrossover):
    """For SIGA (a reconstruction): a `UniformCrossover` that also copies one Markov blanket.

    Attributes:
        elite_share: The blanket comes from a graph in this best fraction of the survivors.
    """

    elite_share: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("elite_share", self.elite_share, 0, 1)

    def __call__(self, key: RandomKey, graphs: Graphs, mating: Mating, genome: Genome) -> Graphs:
        cross, learn, *_ = split(key)
        children = super().__call__(cross, graphs, mating, genome)
        return learn_blankets(learn, children, graphs, mating, genome, float(self.elite_share))


@dataclass(frozen=True)
class ParentSetCrossover:
    """PSX's crossover: each node takes its whole parent set from one graph or the other."""

    def __call__(self, key: RandomKey, graphs: Graphs, mating: Mating, genome: Genome) -> Graphs:
        return parent_set_crossover(key, graphs, mating)


@dataclass(frozen=True)
class SupportCrossover:
    """MIGA's crossover, which favours the arcs that many survivors hold."""

    def __call__(self, key: RandomKey, graphs: Graphs, mating: Mating, genome: Genome) -> Graphs:
        return support_crossover(key, graphs, mating, genome)


@dataclass(frozen=True)
class RareArcCrossover:
    """DM-GABN's crossover, which protects the arcs that few graphs have.

    Attributes:
        rare_frequency: Where the two graphs differ, the offspring always gets an arc if less than
            this fraction of the survivors join that pair.
    """

    rare_frequency: float = 0.1

    def __post_init__(self) -> None:
        check_number("rare_frequency", self.rare_frequency, 0, 1)

    def __call__(self, key: RandomKey, graphs: Graphs, mating: Mating, genome: Genome) -> Graphs:
        return rare_arc_crossover(key, graphs, mating, genome, float(self.rare_frequency))
