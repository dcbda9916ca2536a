"""Mutations: those whose chances are fixed, and those that follow the course of a run."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeAlias

from jaxbn.errors import check_flag, check_number
from jaxbn_kernels._runtime.draws import split
from jaxbn_kernels.graphs.constraints import DeviceConstraints
from jaxbn_kernels.operators.elite import consult_elite, disputed_arc_chances, first_elite
from jaxbn_kernels.operators.genotypes import Genome
from jaxbn_kernels.operators.mutation import even_chances, one_locus_mutation, per_locus_mutation
from jaxbn_kernels.operators.structure import drop_covered_reversals
from jaxbn_kernels.types import Graphs, RandomKey, Scores

Mutation: TypeAlias = Callable[[RandomKey, Graphs, Genome], Graphs]


@dataclass(frozen=True)
class PerLocusMutation:
    """Each of the L loci with chance `rate`, or 1/L for None, as in MIGA.

    `children_only` spares the survivors, which are the first half of the population.
    """

    rate: float | None = None
    children_only: bool = False

    def __post_init__(self) -> None:
        if self.rate is not None:
            check_number("rate", self.rate, 0, 1)
        check_flag("children_only", self.children_only)

    def __call__(self, key: RandomKey, graphs: Graphs, genome: Genome) -> Graphs:
        rate, loci = (0.0, 1.0) if self.rate is None else (float(self.rate), 0.0)
        spared = len(graphs) // 2 if self.children_only else 0
        chances = even_chances(genome, rate, loci, len(graphs), spared)
        return per_locus_mutation(key, graphs, genome, chances)


@dataclass(frozen=True)
class OneLocusMutation:
    """DM-GABN's mutation: exactly one locus of each graph."""

    def __call__(self, key: RandomKey, graphs: Graphs, genome: Genome) -> Graphs:
        return one_locus_mutation(key, graphs, genome)


class Situation(NamedTuple):
    progress: float  # the share of the generations that is over
    stalled: int  # generations since the best score rose
    scores: Scores | None  # of the graphs in hand, for a mutation that `needs_scores`
    memory: Any  # what the mutation left last time; None at first
    constraints: DeviceConstraints  # the user's
    mend: Callable[
        [RandomKey, Graphs, DeviceConstraints], Graphs
    ]  # applies these, and breaks cycles


class Mutated(NamedTuple):
    graphs: Graphs
    memory: Any = None
    constraints: DeviceConstraints | None = None  # tighter ones, which hold until the next mutation


class AdaptiveMutation(ABC):
    """A mutation that is also told how the run stands, and may remember things."""

    needs_scores: ClassVar[bool] = False

    @abstractmethod
    def __call__(
        self, key: RandomKey, graphs: Graphs, genome: Genome, situation: Situation
    ) -> Mutated: ...


@dataclass(frozen=True)
class EliteGuidedMutation(AdaptiveMutation):
    """AESL-GA's: unfit graphs mutate most, where they differ from the elite.

    The elite is the graphs of fitness `threshold` or more, which adapts. A full node keeps the
    parents that the elite favours. With `adapts_caps`, its cap follows the elite's use of parents.
    """

    needs_scores: ClassVar[bool] = True

    threshold: float = 0.9
    adapts_caps: bool = True

    def __post_init__(self) -> None:
        check_number("threshold", self.threshold, 0, 1)
        check_flag("adapts_caps", self.adapts_caps)

    def __call__(
        self, key: RandomKey, graphs: Graphs, genome: Genome, situation: Situation
    ) -> Mutated:
        progress, _, scores, elite, given, _ = situation
        elite = elite or first_elite(float(self.threshold), given.room)
        elite, guidance = consult_elite(graphs, scores, genome, elite, given.room, progress)
        graphs = per_locus_mutation(key, graphs, genome, guidance.chances, guidance.alleles)
        room = elite.room if self.adapts_caps else given.room
        return Mutated(graphs, elite, given._replace(room=room, preference=guidance.preference))


@dataclass(frozen=True)
class CommonArcMutation(EliteGuidedMutation):
    """EKGA-BN's: the elite-guided mutation, a repair, and then in each survivor about one of the
    arcs that the elite does not have in common.
    """

    threshold: float = 0.5
    adapts_caps: bool = False

    def __call__(
        self, key: RandomKey, graphs: Graphs, genome: Genome, situation: Situation
    ) -> Mutated:
        first, mend, second, *_ = split(key)
        graphs, elite, constraints = super().__call__(first, graphs, genome, situation)
        graphs = situation.mend(mend, graphs, constraints or situation.constraints)
        chances, alleles = disputed_arc_chances(graphs, genome, elite.common)
        graphs = per_locus_mutation(second, graphs, genome, chances, alleles)
        return Mutated(graphs, elite, constraints)


@dataclass(frozen=True)
class StructureMutation(AdaptiveMutation):
    """For SIGA (a reconstruction): a reversal that changes no v-structure becomes a deletion.

    After s generations without progress, 1 + s * `growth` loci of a graph mutate on average, up to
    `most_loci`.
    """

    growth: float = 0.2
    most_loci: float = 4

    def __post_init__(self) -> None:
        check_number("growth", self.growth, 0, 10**6)
        check_number("most_loci", self.most_loci, 0, 10**9)

    def __call__(
        self, key: RandomKey, graphs: Graphs, genome: Genome, situation: Situation
    ) -> Mutated:
        loci = float(min(1 + situation.stalled * self.growth, self.most_loci))
        chances = even_chances(genome, 0.0, loci, len(graphs), 0)
        mutants = per_locus_mutation(key, graphs, genome, chances)
        return Mutated(drop_covered_reversals(graphs, mutants))
