"""A generation of a genetic algorithm: select, cross, mutate, repair, score, keep the best."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Int32

from jaxbn import operators as op
from jaxbn.errors import check_flag, check_whole
from jaxbn.search.evolutionary.evolution import (
    Evolution,
    at_least_the_simplest,
    check_pairs,
    find_genome,
)
from jaxbn.search.method import MOST_GENERATIONS, Report, diversity
from jaxbn.search.problem import Problem
from jaxbn_kernels._runtime.draws import split
from jaxbn_kernels._runtime.spreading import to_device
from jaxbn_kernels.graphs.constraints import DeviceConstraints
from jaxbn_kernels.operators.elite import Elite
from jaxbn_kernels.operators.genotypes import Genome
from jaxbn_kernels.operators.selection import Best, Population, elitism, mate
from jaxbn_kernels.types import Graphs, RandomKey


class Course(NamedTuple):
    """How the run has gone, and what an adaptive mutation has made of it."""

    number: int = 0
    best_score: float = -math.inf
    stalled: int = 0
    memory: Any = None
    tighter: DeviceConstraints | None = None


class State(NamedTuple):
    genome: Genome
    population: Population
    best: Best
    flat: bool  # all graphs score the same
    course: Course


@dataclass(frozen=True, kw_only=True)
class GeneticAlgorithm(Evolution):
    """A genetic algorithm that is made of the operators you choose.

    Each operator is one of the classes in `jaxbn.operators`, or a function of your own.

    Attributes:
        population: The number of graphs, counting survivors and offspring. It must be even.
        generations: The number of generations after the first.
        test_level: Two columns may be joined if their G-test has a p-value below this. None allows
            every pair.
        seeding: The operator that creates the first graphs.
        repair: The operator that breaks cycles.
        selection: The operator that chooses the half of the population that survives.
        crossover: The operator that combines survivors into offspring.
        mutation: The operator that changes survivors and offspring at random.
        repair_children: Whether the offspring are also repaired between crossover and mutation.

    Examples:
        >>> import jaxbn
        >>> data = jaxbn.load_network("asia").sample(1000)
        >>> crossover = jaxbn.operators.ParentSetCrossover()
        >>> method = jaxbn.GeneticAlgorithm(generations=5, crossover=crossover)
        >>> len(jaxbn.learn(data, method).history)
        6
    """

    name: ClassVar[str] = "genetic"

    population: int = 200
    generations: int = 100
    test_level: float | None = 0.01
    seeding: op.Seeding = op.RandomSeeding()
    repair: op.Repair = op.OrderRepair()
    selection: op.Selection = op.Tournament()
    crossover: op.Crossover = op.UniformCrossover()
    mutation: op.Mutation | op.AdaptiveMutation = op.PerLocusMutation()
    repair_children: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_pairs(self.population)
        check_whole("generations", self.generations, 0, MOST_GENERATIONS)
        check_flag("repair_children", self.repair_children)

    @property
    def most_graphs(self) -> int:
        return self.population

    @property
    def is_resumable(self) -> bool:
        """A user's adaptive mutation may remember anything, which only a pickle could hold."""
        is_adaptive = isinstance(self.mutation, op.AdaptiveMutation)
        return not is_adaptive or type(self.mutation) in op.ROLES["mutation"]

    def snapshot(self, state: State) -> dict[str, Any]:
        return {name: part for name, part in state._asdict().items() if name != "genome"}

    def restore(self, snapshot: dict[str, Any], problem: Problem) -> tuple[State, Report]:
        def on_device(kind: Any, parts: dict[str, Any] | None) -> Any:
            return parts and kind(**to_device(parts))

        population = on_device(Population, snapshot["population"])
        best, course = on_device(Best, snapshot["best"]), snapshot["course"]
        memory = on_device(Elite, course["memory"])
        tighter = on_device(DeviceConstraints, course["tighter"])
        course = Course(**course | {"memory": memory, "tighter": tighter})
        genome = find_genome(problem, self.test_level)
        report = Report(best.graph, course.best_score, 0, lambda: population.graphs, {})
        return State(genome, population, best, snapshot["flat"], course), report

    def init(self, key: RandomKey, problem: Problem) -> tuple[State, Report] | None:
        if (beginning := self._begin(key, problem)) is None:
            return None
        genome, graphs, repaired, best = beginning
        ages = to_device(np.ones(self.population, np.int32))
        state, report = _settle(graphs, ages, repaired, genome, best, Course(), problem)
        return state, at_least_the_simplest(report, problem)

    def step(self, key: RandomKey, state: State, problem: Problem) -> tuple[State, Report]:
        genome, population, best, flat, course = state
        select, pair, cross, cap_children, mutate, cap_mutants, repair, _ = split(key)

        def mend(key: RandomKey, graphs: Graphs, tighter: DeviceConstraints | None) -> Graphs:
            graphs = problem.constrain(key, graphs, _with_full_room(tighter, problem))
            return self._repaired(key, graphs, genome, problem, tighter)[0]

        if flat:
            graphs, ages = population.graphs.copy(), population.ages + 1
        else:
            survivors = self.selection(select, population, genome)
            mating, ages = mate(pair, survivors, population.scores, population.ages)
            graphs = self.crossover(cross, population.graphs, mating, genome)
            if self.repair_children:
                graphs = mend(cap_children, graphs, course.tighter)
            else:
                graphs = problem.constrain(cap_children, graphs)

        scores = None
        if isinstance(self.mutation, op.AdaptiveMutation):
            scores = problem.scores.graphs(graphs) if self.mutation.needs_scores else None
            known = (course.number - 1) / self.generations, course.stalled, scores, course.memory
            situation = op.Situation(*known, problem.device_constraints, mend)
            graphs, memory, tighter = self.mutation(mutate, graphs, genome, situation)
            course = course._replace(memory=memory, tighter=tighter)
        else:
            graphs = self.mutation(mutate, graphs, genome)

        graphs = problem.constrain(cap_mutants, graphs, _with_full_room(course.tighter, problem))
        graphs, repaired = self._repaired(repair, graphs, genome, problem, course.tighter)
        state, report = _settle(graphs, ages, repaired, genome, best, course, problem)
        children_scored = 0 if scores is None or flat else self.population // 2
        return state, report._replace(evaluations=report.evaluations + children_scored)


def _with_full_room(
    tighter: DeviceConstraints | None, problem: Problem
) -> DeviceConstraints | None:
    """A lowered cap applies after the repair, which may free room under it."""
    return tighter and tighter._replace(room=problem.device_constraints.room)


def _settle(
    graphs: Graphs,
    ages: Int32[Array, "pop"],
    repaired: int,
    genome: Genome,
    best: Best,
    course: Course,
    problem: Problem,
) -> tuple[State, Report]:
    """Score new graphs, and put the best ever back among them."""
    population, best, moments = elitism(
        Population(graphs, problem.scores.graphs(graphs), ages), best
    )
    scores, ages, moments = jax.device_get((population.scores, population.ages, moments))
    statistics = {
        "mean_score": float(scores.mean()),
        "survivors": int((ages > 1).sum()),
        "repaired": repaired,
        **diversity(moments, len(scores)),
    }
    top = float(scores.max())
    stalled = 0 if top > course.best_score else course.stalled + 1
    course = course._replace(number=course.number + 1, best_score=top, stalled=stalled)
    report = Report(best.graph, top, len(scores), lambda: population.graphs, statistics)
    return State(genome, population, best, bool(scores.min() == top), course), report
