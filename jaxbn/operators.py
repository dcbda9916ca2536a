"""The operators that genetic methods are composed of. Any callable of the same form will do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from jaxbn.errors import check_number, check_whole
from jaxbn.search.repair.arcs import Arcs, Fate, Fates
from jaxbn.search.repair.core_deletion import delete_from_core
from jaxbn.search.repair.cyclic import Repair
from jaxbn.search.repair.flip_delete_restore import flip_delete_restore
from jaxbn_kernels.crossover import rare_arc_crossover, support_crossover
from jaxbn_kernels.genotypes import Genome
from jaxbn_kernels.mutation import one_locus_mutation, per_locus_mutation
from jaxbn_kernels.selection import Mating, Population, Survivors, age_cull, tournament
from jaxbn_kernels.types import Graphs, RandomKey

__all__ = [
    "AgeCull",
    "Arcs",
    "CoreDeletion",
    "Crossover",
    "Fate",
    "FlipDeleteRestore",
    "Genome",
    "Mating",
    "Mutation",
    "OneLocusMutation",
    "PerLocusMutation",
    "Population",
    "RareArcCrossover",
    "Repair",
    "Selection",
    "SupportCrossover",
    "Survivors",
    "Tournament",
]

Selection: TypeAlias = Callable[[RandomKey, Population, Genome], Survivors]
Crossover: TypeAlias = Callable[[RandomKey, Graphs, Mating, Genome], Graphs]
Mutation: TypeAlias = Callable[[RandomKey, Graphs, Genome], Graphs]


@dataclass(frozen=True)
class Tournament:
    """MIGA's selection: each survivor is the best of `size` random graphs."""

    size: int = 4

    def __post_init__(self) -> None:
        check_whole("the tournament's size", self.size, 1, 1000)

    def __call__(self, key: RandomKey, population: Population, genome: Genome) -> Survivors:
        return tournament(key, population.scores, self.size)


@dataclass(frozen=True)
class AgeCull(Tournament):
    """DM-GABN's selection: a tournament, whose winners are dropped if they are too old."""

    min_lifespan: float = 2
    max_lifespan: float = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("min_lifespan", self.min_lifespan, 1, 10**9)
        check_number("max_lifespan", self.max_lifespan, self.min_lifespan, 10**9)

    def __call__(self, key: RandomKey, population: Population, genome: Genome) -> Survivors:
        winners = super().__call__(key, population, genome)
        lifespans = float(self.min_lifespan), float(self.max_lifespan)
        return age_cull(population, winners, genome, *lifespans)


@dataclass(frozen=True)
class SupportCrossover:
    """MIGA's crossover, which favours the arcs that many survivors hold."""

    def __call__(self, key: RandomKey, graphs: Graphs, mating: Mating, genome: Genome) -> Graphs:
        return support_crossover(key, graphs, mating, genome)


@dataclass(frozen=True)
class RareArcCrossover:
    """DM-GABN's crossover, which keeps a pair that under `rare_frequency` of the survivors join."""

    rare_frequency: float = 0.1

    def __post_init__(self) -> None:
        check_number("rare_frequency", self.rare_frequency, 0, 1)

    def __call__(self, key: RandomKey, graphs: Graphs, mating: Mating, genome: Genome) -> Graphs:
        return rare_arc_crossover(key, graphs, mating, genome, float(self.rare_frequency))


@dataclass(frozen=True)
class PerLocusMutation:
    """MIGA's mutation: each of the L loci with chance 1/L."""

    def __call__(self, key: RandomKey, graphs: Graphs, genome: Genome) -> Graphs:
        return per_locus_mutation(key, graphs, genome)


@dataclass(frozen=True)
class OneLocusMutation:
    """DM-GABN's mutation: exactly one locus of each graph."""

    def __call__(self, key: RandomKey, graphs: Graphs, genome: Genome) -> Graphs:
        return one_locus_mutation(key, graphs, genome)


@dataclass(frozen=True)
class CoreDeletion:
    """MIGA's repair: delete the arcs of lowest MI on and between cycles."""

    def __call__(self, rng: np.random.Generator, arcs: Arcs) -> Fates:
        return delete_from_core(rng, arcs)


@dataclass(frozen=True)
class FlipDeleteRestore:
    """DM-GABN's repair: flip cycle arcs of nMI >= `flip_threshold`, and delete weaker ones."""

    flip_threshold: float = 0.5

    def __post_init__(self) -> None:
        check_number("flip_threshold", self.flip_threshold, 0)

    def __call__(self, rng: np.random.Generator, arcs: Arcs) -> Fates:
        return flip_delete_restore(rng, arcs, self.flip_threshold)
