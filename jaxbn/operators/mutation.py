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
    """MIGA's mutation: each locus changes independently, with a fixed probability.

    Attributes:
        rate: That probability. None means 1/L for L loci, so one change in a graph on average.
        children_only: Whether only the offspring mutate, and not the survivors.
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
    """DM-GABN's mutation: exactly one locus changes in each graph."""

    def __call__(self, key: RandomKey, graphs: Graphs, genome: Genome) -> Graphs:
        return one_locus_mutation(key, graphs, genome)


class Situation(NamedTuple):
    """What an `AdaptiveMutation` is told about the run.

    Attributes:
        progress: The fraction of the generations that are over.
        stalled: The number of generations since the best score rose.
        scores: The scores of the graphs, if the mutation has `needs_scores`.
        memory: What the mutation returned as its memory last time. It is None at first.
        constraints: The user's constraints.
        mend: A function of a key, graphs and constraints, which enforces the constraints and breaks
            cycles.
    """

    progress: float
    stalled: int
    scores: Scores | None
    memory: Any
    constraints: DeviceConstraints
    mend: Callable[[RandomKey, Graphs, DeviceConstraints], Graphs]


class Mutated(NamedTuple):
    """What an `AdaptiveMutation` returns.

    Attributes:
        graphs: The mutated population.
        memory: Anything that the next call should be given.
        constraints: Tighter constraints, which hold until the next mutation.
    """

    graphs: Graphs
    memory: Any = None
    constraints: DeviceConstraints | None = None


class AdaptiveMutation(ABC):
    """The base class of a mutation that is told how the run is going, and can remember things.

    Attributes:
        needs_scores: Set this to True in a subclass to be given the graphs' scores.
    """

    needs_scores: ClassVar[bool] = False

    @abstractmethod
    def __call__(
        self, key: RandomKey, graphs: Graphs, genome: Genome, situation: Situation
    ) -> Mutated:
        """Return the mutated graphs, with whatever the next call should remember."""


@dataclass(frozen=True)
class EliteGuidedMutation(AdaptiveMutation):
    """AESL-GA's mutation: weak graphs change most, at the loci where they differ from the elite.

    A node with too many parents keeps those that are most common in the elite.

    Attributes:
        threshold: The elite consists of the graphs with at least this fitness. The threshold adapts
            during the run.
        adapts_caps: Whether each node's parent limit follows the number of parents in the elite.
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
    """EKGA-BN's mutation: an `EliteGuidedMutation`, a repair, and one more change.

    The last step changes about one arc in each survivor, among the arcs that are not common to the
    whole elite.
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
    """For SIGA (a reconstruction): a reversal that would change no v-structure becomes a deletion.

    Attributes:
        growth: After s generations without progress, 1 + s * `growth` loci of a graph change on
            average.
        most_loci: The upper limit of that average.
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
