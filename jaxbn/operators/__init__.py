"""The operators that genetic methods are composed of. Any callable of the same form will do."""

from jaxbn.operators.crossover import (
    BlanketCrossover,
    Crossover,
    ParentSetCrossover,
    RareArcCrossover,
    SupportCrossover,
    UniformCrossover,
)
from jaxbn.operators.mutation import (
    AdaptiveMutation,
    CommonArcMutation,
    EliteGuidedMutation,
    Mutated,
    Mutation,
    OneLocusMutation,
    PerLocusMutation,
    Situation,
    StructureMutation,
)
from jaxbn.operators.rates import AdaptiveRate, CloudRate, LinearRate
from jaxbn.operators.repair.arcs import Arcs, Fate, Repair
from jaxbn.operators.repair.settings import (
    CoreDeletion,
    FlipDeleteRestore,
    OrderRepair,
    RandomDeletion,
)
from jaxbn.operators.schedule import Schedule
from jaxbn.operators.seeding import MIGuidedSeeding, RandomSeeding, Seeding, SparseSeeding
from jaxbn.operators.selection import (
    AgeCull,
    LimitedTournament,
    Roulette,
    Selection,
    Tournament,
    Truncation,
)
from jaxbn_kernels.operators.genotypes import Genome
from jaxbn_kernels.operators.rates import Standing
from jaxbn_kernels.operators.selection import Mating, Population, Survivors

__all__ = [
    "AdaptiveMutation",
    "AdaptiveRate",
    "AgeCull",
    "Arcs",
    "BlanketCrossover",
    "CloudRate",
    "CommonArcMutation",
    "CoreDeletion",
    "Crossover",
    "EliteGuidedMutation",
    "Fate",
    "FlipDeleteRestore",
    "Genome",
    "LimitedTournament",
    "LinearRate",
    "MIGuidedSeeding",
    "Mating",
    "Mutated",
    "Mutation",
    "OneLocusMutation",
    "OrderRepair",
    "ParentSetCrossover",
    "PerLocusMutation",
    "Population",
    "RandomDeletion",
    "RandomSeeding",
    "RareArcCrossover",
    "Repair",
    "Roulette",
    "Schedule",
    "Seeding",
    "Selection",
    "Situation",
    "SparseSeeding",
    "Standing",
    "StructureMutation",
    "SupportCrossover",
    "Survivors",
    "Tournament",
    "Truncation",
    "UniformCrossover",
]

# For each setting that holds an operator, those of ours that fit it.
ROLES: dict[str, tuple[type, ...]] = {
    "seeding": (MIGuidedSeeding, RandomSeeding, SparseSeeding),
    "selection": (Roulette, Truncation, Tournament, AgeCull, LimitedTournament),
    "crossover": (
        UniformCrossover, BlanketCrossover, ParentSetCrossover, SupportCrossover, RareArcCrossover,
    ),
    "mutation": (
        PerLocusMutation, OneLocusMutation, EliteGuidedMutation, CommonArcMutation,
        StructureMutation,
    ),
    "repair": (CoreDeletion, FlipDeleteRestore, OrderRepair, RandomDeletion),
    "crossover_rate": (CloudRate, LinearRate),
    "mutation_rate": (CloudRate, LinearRate),
}  # fmt: skip
