"""CGASA and GASA: simulated annealing in which a genetic step proposes the new graphs."""

from dataclasses import dataclass
from typing import ClassVar

from jaxbn import operators as op
from jaxbn.search.evolutionary.annealing import Annealing, State
from jaxbn.search.evolutionary.evolution import check_pairs
from jaxbn.search.method import Report
from jaxbn.search.problem import Problem
from jaxbn_kernels._runtime.draws import split
from jaxbn_kernels.operators.rates import standings
from jaxbn_kernels.operators.selection import roulette
from jaxbn_kernels.search.annealing import accept, cross_and_mutate
from jaxbn_kernels.types import RandomKey


@dataclass(frozen=True, kw_only=True)
class CGASA(Annealing):
    """CGASA (Cao, Ni and Zhang, 2017): simulated annealing in which genetic steps propose graphs.

    The probabilities of crossover and mutation depend on a graph's fitness through a cloud model,
    which is a bell curve of random width.

    Attributes:
        population: The number of graphs. None means 400, or 2000 for a table of up to 16 columns.
        crossover_rate: The operator that gives the probability that two selected graphs swap the
            parents of half their nodes.
        mutation_rate: The operator that gives the probability that one pair of nodes changes.

    Examples:
        >>> import jaxbn
        >>> data = jaxbn.load_network("asia").sample(1000)
        >>> jaxbn.learn(data, jaxbn.CGASA(population=200, generations=5)).method
        'cgasa'
    """

    name: ClassVar[str] = "cgasa"
    _offers: ClassVar[str] = "population"

    crossover_rate: op.AdaptiveRate = op.CloudRate(peak=1.0, unfit=1.0)
    mutation_rate: op.AdaptiveRate = op.CloudRate(peak=0.6, unfit=0.6)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.population is not None:
            check_pairs(self.population)

    def step(self, key: RandomKey, state: State, problem: Problem) -> tuple[State, Report]:
        genome, chains, cooling = state.genome, state.chains, self._cooled(state.cooling)
        select, cross, mutate, vary, cap, repair, judge, _ = split(key)
        places = roulette(select, chains.scores, len(chains.scores)).places
        pairs, singles = standings(chains.scores, places)
        rates = self.crossover_rate(cross, pairs), self.mutation_rate(mutate, singles)
        graphs = problem.constrain(
            cap, cross_and_mutate(vary, chains.graphs, places, genome, *rates)
        )
        graphs, _ = self._repaired(repair, graphs, genome, problem)
        chains = accept(
            judge, chains, places, graphs, problem.scores.graphs(graphs), cooling.temperature
        )
        return self._report(State(genome, chains, cooling))


@dataclass(frozen=True, kw_only=True)
class GASA(CGASA):
    """A reconstruction of GASA: CGASA with probabilities that fall linearly with fitness.

    It takes the settings of `CGASA`. It follows the usual adaptive rule, and not the paper of Lin,
    Xiao, Zhu et al. (2014).
    """

    name: ClassVar[str] = "gasa"

    crossover_rate: op.AdaptiveRate = op.LinearRate(peak=1.0, unfit=1.0)
    mutation_rate: op.AdaptiveRate = op.LinearRate(peak=0.6, unfit=0.6)
