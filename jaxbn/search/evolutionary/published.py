"""The published genetic algorithms, each a choice of operators."""

from dataclasses import dataclass
from typing import ClassVar

from jaxbn import operators as op
from jaxbn.search.evolutionary.genetic import GeneticAlgorithm


@dataclass(frozen=True, kw_only=True)
class DMGABN(GeneticAlgorithm):
    """The diversity and mutual information guided genetic algorithm, at the paper's settings."""

    name: ClassVar[str] = "dm-gabn"

    seeding: op.Seeding = op.MIGuidedSeeding()
    selection: op.Selection = op.AgeCull()
    crossover: op.Crossover = op.RareArcCrossover()
    mutation: op.Mutation | op.AdaptiveMutation = op.OneLocusMutation()
    repair: op.Repair = op.FlipDeleteRestore()


@dataclass(frozen=True, kw_only=True)
class MIGA(GeneticAlgorithm):
    """The mutual information guided genetic algorithm, at the DM-GABN paper's settings."""

    name: ClassVar[str] = "miga"

    seeding: op.Seeding = op.MIGuidedSeeding()
    selection: op.Selection = op.Tournament()
    crossover: op.Crossover = op.SupportCrossover()
    mutation: op.Mutation | op.AdaptiveMutation = op.PerLocusMutation()
    repair: op.Repair = op.CoreDeletion()


@dataclass(frozen=True, kw_only=True)
class SIGA(GeneticAlgorithm):
    """A reconstruction of the genetic algorithm that uses Markov blankets and v-structures."""

    name: ClassVar[str] = "siga"

    crossover: op.Crossover = op.BlanketCrossover()
    mutation: op.Mutation | op.AdaptiveMutation = op.StructureMutation()


@dataclass(frozen=True, kw_only=True)
class AESLGA(GeneticAlgorithm):
    """The genetic algorithm whose elite steers its mutation and its parent caps."""

    name: ClassVar[str] = "aesl-ga"

    selection: op.Selection = op.Roulette()
    mutation: op.Mutation | op.AdaptiveMutation = op.EliteGuidedMutation()
    repair_children: bool = True


@dataclass(frozen=True, kw_only=True)
class EKGABN(GeneticAlgorithm):
    """The knowledge-driven genetic algorithm: AESL-GA, kept from crowding."""

    name: ClassVar[str] = "ekga-bn"

    selection: op.Selection = op.LimitedTournament()
    mutation: op.Mutation | op.AdaptiveMutation = op.CommonArcMutation()
    repair_children: bool = True


@dataclass(frozen=True, kw_only=True)
class HybridSLA(GeneticAlgorithm):
    """The genetic algorithm in which the better half survives unchanged."""

    name: ClassVar[str] = "hybrid-sla"

    selection: op.Selection = op.Truncation()
    crossover: op.Crossover = op.UniformCrossover(own_share=0.75)
    mutation: op.Mutation | op.AdaptiveMutation = op.PerLocusMutation(0.01, children_only=True)
    repair_children: bool = True


@dataclass(frozen=True, kw_only=True)
class PSX(GeneticAlgorithm):
    """The genetic algorithm with parent-set crossover."""

    name: ClassVar[str] = "psx"

    selection: op.Selection = op.Roulette()
    crossover: op.Crossover = op.ParentSetCrossover()
    repair_children: bool = True
