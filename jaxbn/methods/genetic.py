"""A generation of a genetic algorithm: select, cross, mutate, repair, score, keep the best."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Int32

from jaxbn.errors import InputError, check_number, check_whole
from jaxbn.methods.superstructure import find_genome
from jaxbn.operators import Crossover, Mutation, Repair, Selection
from jaxbn.scoring.packing import padded_nodes
from jaxbn.search.loop import MOST_GENERATIONS, Report
from jaxbn.search.problem import Problem
from jaxbn.search.repair.cyclic import repair_cyclic
from jaxbn_kernels.draws import split
from jaxbn_kernels.genotypes import Genome, mi_guided_start
from jaxbn_kernels.selection import Best, Population, elitism, mate
from jaxbn_kernels.types import Graphs, RandomKey

MOST_POPULATION_BYTES = 2**33


class State(NamedTuple):
    genome: Genome
    population: Population
    best: Best
    flat: bool  # all graphs score the same


@dataclass(frozen=True, kw_only=True)
class GeneticAlgorithm:
    """A subclass names a method and chooses its operators."""

    name: ClassVar[str]
    default_score: ClassVar[str] = "bic"
    default_max_parents: ClassVar[int | None] = 7
    takes_start: ClassVar[bool] = False

    population: int = 200
    generations: int = 100
    test_level: float = 0.01
    selection: Selection
    crossover: Crossover
    mutation: Mutation
    repair: Repair

    def __post_init__(self) -> None:
        check_whole("population", self.population, 2, 100_000)
        if self.population % 2:
            raise InputError(f"population must be even, as half survives, not {self.population}")
        check_whole("generations", self.generations, 0, MOST_GENERATIONS)
        check_number("test_level", self.test_level, 0, 1)
        for role in ("selection", "crossover", "mutation", "repair"):
            operator = getattr(self, role)
            if not callable(operator) or isinstance(operator, type):
                raise InputError(
                    f"{role} must be a function or an instance of an operator in jaxbn.operators, "
                    f"not {operator!r}"
                )

    def init(self, key: RandomKey, problem: Problem) -> tuple[State, Report] | None:
        size = self.population * padded_nodes(problem.table.nodes) ** 2
        if size > MOST_POPULATION_BYTES:
            raise InputError(
                f"{self.population:,} graphs of {problem.table.nodes:,} nodes would take "
                f"{size / 2**30:.1f} GiB, and the limit is {MOST_POPULATION_BYTES >> 30} GiB; "
                "use a smaller population"
            )
        genome = find_genome(problem, self.test_level)
        if np.asarray(genome.size) == 0:
            return None
        start_key, cap_key, settle_key, *_ = split(key)
        graphs = problem.constrain(cap_key, mi_guided_start(start_key, genome, self.population))
        ages, none_yet = jax.device_put((np.ones(self.population, np.int32), np.float64(-np.inf)))
        best = Best(problem.constraints.required, none_yet)
        state, report = self._settle(settle_key, graphs, ages, genome, best, problem)
        # Every graph of a short run may be worse than the simplest one.
        if (simplest := problem.scorer.graph(problem.required)) >= report.best_score:
            report = report._replace(best_graph=problem.required, best_score=simplest)
        return state, report

    def step(self, key: RandomKey, state: State, problem: Problem) -> tuple[State, Report]:
        genome, population, best, flat = state
        select, pair, cross, cap_children, mutate, cap_mutants, settle, *_ = split(key)
        if flat:
            graphs, ages = population.graphs.copy(), population.ages + 1
        else:
            mating, ages = mate(pair, self.selection(select, population, genome), population.ages)
            children = self.crossover(cross, population.graphs, mating, genome)
            graphs = problem.constrain(cap_children, children)
        graphs = problem.constrain(cap_mutants, self.mutation(mutate, graphs, genome))
        return self._settle(settle, graphs, ages, genome, best, problem)

    def _settle(
        self,
        key: RandomKey,
        graphs: Graphs,
        ages: Int32[Array, "pop"],
        genome: Genome,
        best: Best,
        problem: Problem,
    ) -> tuple[State, Report]:
        """Repair and score new graphs, and put the best ever back among them."""
        tie_key, cap_key, *_ = split(key)
        graphs, cyclic = repair_cyclic(tie_key, graphs, self.repair, problem, genome.mi, genome.nmi)
        if cyclic:
            graphs = problem.constrain(cap_key, graphs)
        population, best = elitism(Population(graphs, problem.scorer(graphs), ages), best)
        scores, ages = jax.device_get((population.scores, population.ages))
        statistics = {
            "mean_score": float(scores.mean()),
            "survivors": int((ages > 1).sum()),
            "repaired": cyclic,
        }
        top = float(scores.max())
        report = Report(best.graph, top, len(scores), lambda: population.graphs, statistics)
        return State(genome, population, best, bool(scores.min() == scores.max())), report
