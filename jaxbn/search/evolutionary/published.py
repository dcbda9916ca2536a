"""The published genetic algorithms, each a choice of operators."""

from dataclasses import dataclass
from typing import ClassVar

from jaxbn import operators as op
from jaxbn.search.evolutionary.genetic import GeneticAlgorithm


@dataclass(frozen=True, kw_only=True)
class DMGABN(GeneticAlgorithm):
    """DM-GABN (Fang, Wu and Zhu, 2026): MIGA with operators that keep the population diverse.

    It is a `GeneticAlgorithm`, and takes the same settings. Only the default operators differ.

    Examples:
        >>> import jaxbn
        >>> data = jaxbn.load_network("asia").sample(1000)
        >>> jaxbn.learn(data, jaxbn.DMGABN(generations=5)).method
        'dm-gabn'
    """

    name: ClassVar[str] = "dm-gabn"

    seeding: op.Seeding = op.MIGuidedSeeding()
    selection: op.Selection = op.AgeCull()
    crossover: op.Crossover = op.RareArcCrossover()
    mutation: op.Mutation | op.AdaptiveMutation = op.OneLocusMutation()
    repair: op.Repair = op.FlipDeleteRestore()


@dataclass(frozen=True, kw_only=True)
class MIGA(GeneticAlgorithm):
    """MIGA (Yan, Fang, Lu et al., 2023): a genetic algorithm guided by mutual information.

    It is a `GeneticAlgorithm`, and takes the same settings. Only the default operators differ.
    """

    name: ClassVar[str] = "miga"

    seeding: op.Seeding = op.MIGuidedSeeding()
    selection: op.Selection = op.Tournament()
    crossover: op.Crossover = op.SupportCrossover()
    mutation: op.Mutation | op.AdaptiveMutation = op.PerLocusMutation()
    repair: op.Repair = op.CoreDeletion()


@dataclass(frozen=True, kw_only=True)
class SIGA(GeneticAlgorithm):
    """A reconstruction of SIGA, a genetic algorithm that uses Markov blankets and v-structures.

    The abstract of Fang, Zhang, Ma et al. (2023) names the operators, and every detail is ours.

    It is a `GeneticAlgorithm`, and takes the same settings. Only the default operators differ.
    """

    name: ClassVar[str] = "siga"

    crossover: op.Crossover = op.BlanketCrossover()
    mutation: op.Mutation | op.AdaptiveMutation = op.StructureMutation()


@dataclass(frozen=True, kw_only=True)
class AESLGA(GeneticAlgorithm):
    """AESL-GA (Contaldi, Vafaee and Nelson, 2019): the best graphs steer the mutation.

    It is a `GeneticAlgorithm`, and takes the same settings. Only the default operators differ.
    """

    name: ClassVar[str] = "aesl-ga"

    selection: op.Selection = op.Roulette()
    mutation: op.Mutation | op.AdaptiveMutation = op.EliteGuidedMutation()
    repair_children: bool = True


@dataclass(frozen=True, kw_only=True)
class EKGABN(GeneticAlgorithm):
    """EKGA-BN (Zhang, Fang et al., 2020): AESL-GA in which no graph may crowd out the others.

    It is a `GeneticAlgorithm`, and takes the same settings. Only the default operators differ.
    """

    name: ClassVar[str] = "ekga-bn"

    selection: op.Selection = op.LimitedTournament()
    mutation: op.Mutation | op.AdaptiveMutation = op.CommonArcMutation()
    repair_children: bool = True


@dataclass(frozen=True, kw_only=True)
class HybridSLA(GeneticAlgorithm):
    """hybrid-SLA (Jose, Liu, Louis et al., 2019): the better half of the graphs survives unchanged.

    This is the version that the authors of MIGA ran.

    It is a `GeneticAlgorithm`, and takes the same settings. Only the default operators differ.
    """

    name: ClassVar[str] = "hybrid-sla"

    selection: op.Selection = op.Truncation()
    crossover: op.Crossover = op.UniformCrossover(own_share=0.75)
    mutation: op.Mutation | op.AdaptiveMutation = op.PerLocusMutation(0.01, children_only=True)
    repair_children: bool = True


@dataclass(frozen=True, kw_only=True)
class PSX(GeneticAlgorithm):
    """PSX (Contaldi, Vafaee and Nelson, 2017): a genetic algorithm that swaps whole parent sets.

    It is a `GeneticAlgorithm`, and takes the same settings. Only the default operators differ.
    """

    name: ClassVar[str] = "psx"

    selection: op.Selection = op.Roulette()
    crossover: op.Crossover = op.ParentSetCrossover()
    repair_children: bool = True
