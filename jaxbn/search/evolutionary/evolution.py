"""What the methods that hold a tensor of graphs share: their loci, first graphs and repair."""

from abc import abstractmethod
from dataclasses import dataclass, fields
from itertools import chain
from typing import ClassVar, NamedTuple, Self

import numpy as np
from jaxtyping import Bool

from jaxbn._runtime.padding import pad_nodes, padded_nodes
from jaxbn.errors import InputError, check_number, check_whole
from jaxbn.operators import ROLES, Repair, Schedule, Seeding
from jaxbn.search.evolutionary.repairing import repair_cyclic
from jaxbn.search.method import Method, Report
from jaxbn.search.problem import Problem
from jaxbn_kernels._runtime.draws import split
from jaxbn_kernels._runtime.spreading import to_device
from jaxbn_kernels.graphs.constraints import DeviceConstraints
from jaxbn_kernels.operators.genotypes import Genome
from jaxbn_kernels.operators.selection import Best
from jaxbn_kernels.types import Graphs, PairValues, RandomKey

MOST_GRAPHS, MOST_POPULATION_BYTES = 100_000, 2**33


class Beginning(NamedTuple):
    genome: Genome
    graphs: Graphs
    repaired: int
    best: Best  # none yet


@dataclass(frozen=True, kw_only=True)
class Evolution(Method):
    """A method whose population is one tensor of graphs.

    Attributes:
        test_level: Two columns may be joined if their G-test has a p-value below this. None allows
            every pair.
        seeding: The operator that creates the first graphs.
        repair: The operator that breaks cycles.
    """

    name: ClassVar[str]
    default_max_parents: ClassVar[int | None] = 7
    refuses: ClassVar[tuple[str, ...]] = ("start",)

    test_level: float | None
    seeding: Seeding
    repair: Repair

    def __post_init__(self) -> None:
        if self.test_level is not None:
            check_number("test_level", self.test_level, 0, 1)
        for role in (field.name for field in fields(self) if field.name in ROLES):
            operator = getattr(self, role)
            is_misplaced = type(operator) in {Schedule, *chain(*ROLES.values())} - {*ROLES[role]}
            if not callable(operator) or isinstance(operator, type) or is_misplaced:
                raise InputError(
                    f"{role} must be a function or an operator like {ROLES[role][0].__name__}(), "
                    f"not {operator!r}"
                )

    @property
    @abstractmethod
    def most_graphs(self) -> int:
        """That it holds at once."""

    def sized_for(self, nodes: int) -> Self:
        """With any sizes that were left open filled in."""
        size = self.most_graphs * padded_nodes(nodes) ** 2
        if size > MOST_POPULATION_BYTES:
            raise InputError(
                f"{self.most_graphs:,} graphs of {nodes:,} nodes would take "
                f"{size / 2**30:.1f} GiB, and the limit is {MOST_POPULATION_BYTES >> 30} GiB; "
                "use a smaller population"
            )
        return self

    def _begin(self, key: RandomKey, problem: Problem) -> Beginning | None:
        """DAGs within the constraints, or None if there is no locus."""
        genome = find_genome(problem, self.test_level)
        if np.asarray(genome.size) == 0:
            return None
        seed, cap, repair, *_ = split(key)
        graphs = problem.constrain(cap, self.seeding(seed, genome, self.most_graphs))
        none_yet = Best(problem.device_constraints.required, to_device(np.float64(-np.inf)))
        return Beginning(genome, *self._repaired(repair, graphs, genome, problem), none_yet)

    def _repaired(
        self,
        key: RandomKey,
        graphs: Graphs,
        genome: Genome,
        problem: Problem,
        tighter: DeviceConstraints | None = None,
    ) -> tuple[Graphs, int]:
        """The graphs without cycles and within the constraints, and how many had a cycle."""
        tie, cap, *_ = split(key)
        graphs, cyclic, flips = repair_cyclic(tie, graphs, self.repair, problem, genome)
        if flips or tighter:
            graphs = problem.constrain(cap, graphs, tighter)
        return graphs, cyclic


def check_pairs(population: int) -> None:
    check_whole("population", population, 2, MOST_GRAPHS)
    if population % 2:
        raise InputError(f"population must be even, as graphs pair up, not {population}")


def at_least_the_simplest(report: Report, problem: Problem) -> Report:
    """Every graph of a short run may be worse than that of the required arcs alone."""
    simplest = problem.scores.graph(problem.constraints.required)
    if simplest < report.best_score:
        return report
    return report._replace(best_graph=problem.constraints.required, best_score=simplest)


def find_genome(problem: Problem, test_level: float | None) -> Genome:
    """The loci are the pairs that test as dependent and that the constraints leave open."""
    mi, nmi, may_depend = problem.scores.dependence(test_level)
    return genome_from(pad_nodes(problem.constraints.optional) & may_depend, mi, nmi)


def genome_from(arcs: Bool[np.ndarray, "node node"], mi: PairValues, nmi: PairValues) -> Genome:
    pairs = np.argwhere(np.triu(arcs | arcs.T)).astype(np.int32)
    loci = np.pad(pairs, ((0, arcs.size // 2 - len(pairs)), (0, 0)))
    parts = arcs, arcs.T.copy(), loci, np.int32(len(pairs)), mi, nmi
    return Genome(*to_device(parts))
