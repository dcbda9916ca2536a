"""The falling temperature that SA, GASA and CGASA share."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self, cast

import jax
import numpy as np

from jaxbn import operators as op
from jaxbn.errors import InputError, check_whole
from jaxbn.scores.local import LOWEST_SCORE
from jaxbn.search.evolutionary.evolution import Evolution, at_least_the_simplest, find_genome
from jaxbn.search.method import MOST_GENERATIONS, Report, diversity
from jaxbn.search.problem import Problem
from jaxbn_kernels._runtime.spreading import to_device
from jaxbn_kernels.operators.genotypes import Genome, arc_moments
from jaxbn_kernels.operators.selection import Best, keep_best
from jaxbn_kernels.search.annealing import Chains
from jaxbn_kernels.types import RandomKey

LAST_TEMPERATURE = 0.1
_FEWEST_FOR_A_SPREAD, _NARROW = 40, 16


class Cooling(NamedTuple):
    schedule: Callable[[int], Any]
    number: int  # of the generations made since the first
    temperature: float


class State(NamedTuple):
    genome: Genome
    chains: Chains
    cooling: Cooling
    family_scores: Any = None  # for a method that rescores only what it changes


@dataclass(frozen=True, kw_only=True)
class Annealing(Evolution):
    """A method that accepts a worse graph with probability exp(-loss / temperature).

    Attributes:
        generations: The number of generations after the first. None means 200, or 100 for a table
            of up to 16 columns.
        chain_length: The number of generations at each temperature.
        schedule: An optax schedule, or any function from 0, 1, 2, ... to the temperatures. With
            None, the temperature falls geometrically from the spread of the first scores to 0.1.
    """

    _offers: ClassVar[str]  # the setting that says how many graphs a generation is offered

    population: int | None = None
    generations: int | None = None
    test_level: float | None = None
    seeding: op.Seeding = op.SparseSeeding()
    repair: op.Repair = op.RandomDeletion()
    chain_length: int = 10
    schedule: Callable[[int], Any] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.generations is not None:
            check_whole("generations", self.generations, 0, MOST_GENERATIONS)
        check_whole("chain_length", self.chain_length, 1, MOST_GENERATIONS)
        if self.schedule is not None and not _starts_at_a_temperature(self.schedule):
            raise InputError(
                "schedule must be a function, such as optax.linear_schedule(20, 0, 30), that gives "
                f"a finite temperature of 0 or more for 0, 1, 2, ..., not {self.schedule!r}"
            )

    def sized_for(self, nodes: int) -> Self:
        # On a narrow table, five times the graphs cost little, and miss the optimum far less.
        offers, generations = (2000, 100) if nodes <= _NARROW else (400, 200)
        sizes: dict[str, Any] = {self._offers: offers, "generations": generations}
        unset = {name: size for name, size in sizes.items() if getattr(self, name) is None}
        return super(Annealing, replace(self, **unset)).sized_for(nodes)

    @property
    def most_graphs(self) -> int:
        return max(self.population or 0, _FEWEST_FOR_A_SPREAD)

    def snapshot(self, state: State) -> dict[str, Any]:
        schedule, number, temperature = state.cooling
        fitted = None if self.schedule else asdict(cast(op.Schedule, schedule))
        cooling = {"schedule": fitted, "number": number, "temperature": temperature}
        return {"chains": state.chains, "cooling": cooling}

    def restore(self, snapshot: dict[str, Any], problem: Problem) -> tuple[State, Report]:
        chains, cooling = to_device(snapshot["chains"]), snapshot["cooling"]
        chains = Chains(**chains | {"best": Best(**chains["best"])})
        schedule = self.schedule or op.Schedule(**cooling["schedule"])
        cooling = Cooling(**cooling | {"schedule": schedule})
        return self._report(State(find_genome(problem, self.test_level), chains, cooling))

    def init(self, key: RandomKey, problem: Problem) -> tuple[State, Report] | None:
        assert self.population is not None
        if (beginning := self._begin(key, problem)) is None:
            return None
        genome, graphs, _, best = beginning
        scores = problem.scores.graphs(graphs)
        schedule = self.schedule or self._geometric(np.asarray(scores))
        if self.most_graphs > self.population:
            graphs, scores = graphs[: self.population], scores[: self.population]
        tally = to_device((np.int32(self.population), np.int32(self.population)))
        chains = Chains(graphs, scores, keep_best(graphs, scores, best), *tally)
        cooling = Cooling(schedule, 0, float(schedule(0)))
        state, report = self._report(State(genome, chains, cooling))
        return state, at_least_the_simplest(report, problem)

    def _geometric(self, scores: Any) -> op.Schedule:
        # Quartiles, since a few graphs with huge tables score far below the rest.
        low, high = np.quantile(scores.clip(min=LOWEST_SCORE), [0.25, 0.75])
        first = float(np.clip(high - low, 1, 1e30))
        steps = max(1, ((self.generations or 0) - 1) // self.chain_length)
        decay = {"transition_steps": steps, "decay_rate": LAST_TEMPERATURE / first}
        return op.Schedule("exponential_decay", {"init_value": first, **decay})

    def _cooled(self, cooling: Cooling) -> Cooling:
        """For the next generation. A temperature below 0, or NaN, counts as 0."""
        schedule, number, temperature = cooling
        if number % self.chain_length == 0:
            temperature = max(0.0, float(schedule(number // self.chain_length)))
        return Cooling(schedule, number + 1, temperature)

    def _report(self, state: State) -> tuple[State, Report]:
        graphs, scores, best, tried, accepted = state.chains
        figures = scores, best.score, tried, accepted, arc_moments(graphs)
        scores, top, tried, accepted, moments = jax.device_get(figures)
        statistics = {
            "mean_score": float(scores.mean()),
            "temperature": state.cooling.temperature,
            "accepted": int(accepted),
            **diversity(moments, len(scores)),
        }
        return state, Report(best.graph, float(top), int(tried), lambda: graphs, statistics)


def _starts_at_a_temperature(schedule: Any) -> bool:
    try:
        return 0 <= float(schedule(0)) < math.inf
    except TypeError:
        return False
