"""The default method: a population of graphs, each improved by local search over node orders."""

from collections import deque
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from jaxtyping import Int64

from jaxbn.errors import check_number, check_whole
from jaxbn.graphs.families import arcs_of, graph_of, members_of
from jaxbn.search.memetic.growth import Grower
from jaxbn.search.memetic.neighbours import one_family_away
from jaxbn.search.memetic.order_search import STEPS, anneal_orders, compile_annealing
from jaxbn.search.memetic.pool import Ids, Orders, Pool
from jaxbn.search.memetic.recombination import Bonus, improved, orders_for, recombine
from jaxbn.search.method import MOST_GENERATIONS, Method, Report, diversity, host_generator
from jaxbn.search.problem import Problem
from jaxbn_kernels.search.orders import GAP
from jaxbn_kernels.types import RandomKey

SOLO_GENERATIONS = 5  # one graph alone is the quickest way to a good one, while the pool is small
PROGRESS_PER_NODE = 0.05  # a run has converged if `patience` generations together gain less

_SOLO_STEPS = 30
_COOLING, _REHEAT_EVERY = 0.9, 40
_ORDERS_TRIED = 6
_POOL_PER_NODE = 256
_STORED_POPULATION = "herd"  # its name in a checkpoint
# An offspring's part replaces an equal one, so that graphs drift across plateaus.
_TIES_MOVE = 1e-12


class Population(NamedTuple):
    graphs: Ids  # [individual, node]
    orders: Orders
    ages: Int64[np.ndarray, "pop"]  # generations since each last improved


class State(NamedTuple):
    grower: Grower
    population: Population
    best: Ids
    met: Ids  # the families that the last local search ended at, and the best graph's
    wins: Int64[np.ndarray, "family"]
    best_scores: deque[float]  # of the latest generations
    number: int


@dataclass(frozen=True, kw_only=True)
class Memetic(Method):
    """The default method: a small population of graphs, each improved by a search over node orders.

    In every generation, each graph's node order is improved by simulated annealing. The result is
    then recombined with the original, so that the better parts of both are kept.

    Attributes:
        population: The number of graphs.
        patience: The run ends after this many generations without progress, unless it has a time
            limit.
        lifespan: Half of the graphs explore on their own. Each is restarted when it has not
            improved for more generations than this.
        temperature: How readily recombination accepts a part that lowers the score. At first, a
            loss of d is accepted with probability exp(-d / temperature).
        generations: The largest number of generations, or None for no limit.

    Examples:
        >>> import jaxbn
        >>> data = jaxbn.load_network("asia").sample(1000)
        >>> jaxbn.learn(data, jaxbn.Memetic(patience=50)).method
        'memetic'
    """

    name: ClassVar[str] = "memetic"
    default_score: ClassVar[str] = "bdm"

    population: int = 8
    patience: int = 20
    lifespan: int = 3
    temperature: float = 20.0
    generations: int | None = None

    def __post_init__(self) -> None:
        check_whole("population", self.population, 1, 1024)
        check_whole("patience", self.patience, 1, MOST_GENERATIONS)
        check_whole("lifespan", self.lifespan, 0, MOST_GENERATIONS)
        check_number("temperature", self.temperature, 0, 10**9)
        if self.generations is not None:
            check_whole("generations", self.generations, 0, MOST_GENERATIONS)

    def init(self, key: RandomKey, problem: Problem) -> tuple[State, Report] | None:
        if not problem.constraints.optional.any():
            return None
        with problem.scores.compiling_ahead(partial(compile_annealing, problem)):
            return self._first_generation(problem, host_generator(key))

    def _first_generation(self, problem: Problem, rng: np.random.Generator) -> tuple[State, Report]:
        nodes = problem.table.nodes
        hint = GAP * rng.permutation(nodes)
        grower = Grower.of_best_extensions(problem, hint, rng)
        pool, start = grower.pool, grower.add(members_of(problem.constraints.start))
        population = Population(
            start[None], orders_for(pool, start[None], hint[None]), np.zeros(1, np.int64)
        )
        # No order has been tried yet, so each node's best families stand in for the winners.
        wins = np.empty(len(pool), np.int64)
        wins[pool.ranked()] = np.arange(len(pool), 0, -1)
        state = State(
            grower, population, start, start, wins, deque(maxlen=int(self.patience) + 1), 0
        )
        return self._generation(state, problem, rng)

    def step(self, key: RandomKey, state: State, problem: Problem) -> tuple[State, Report]:
        return self._generation(state, problem, host_generator(key))

    def snapshot(self, state: State) -> dict[str, Any]:
        parts = state._asdict() | {"grower": state.grower.snapshot()}
        parts[_STORED_POPULATION] = parts.pop("population")
        return parts

    def restore(self, snapshot: dict[str, Any], problem: Problem) -> tuple[State, Report]:
        parts = dict(snapshot)
        population = Population(**parts.pop(_STORED_POPULATION))
        state = State(population=population, **parts)._replace(
            grower=Grower.restored(problem, snapshot["grower"]),
            best_scores=deque(snapshot["best_scores"], int(self.patience) + 1),
        )
        return state, self._report(state, problem)

    def has_finished(self, state: State) -> bool:
        """Whether a run without a time limit would end here."""
        return self._is_flat(state) or state.number - 1 == self.generations

    def _is_flat(self, state: State) -> bool:
        scores, enough = state.best_scores, PROGRESS_PER_NODE * state.grower.pool.nodes
        return len(scores) > self.patience and scores[-1] - scores[0] < enough

    def _generation(
        self, state: State, problem: Problem, rng: np.random.Generator
    ) -> tuple[State, Report]:
        pool, is_solo = state.grower.pool, state.number < SOLO_GENERATIONS
        order = rng.choice(state.population.orders)
        if is_solo:
            state.grower.grow_quickly(state.best, state.wins, order, rng)
        else:
            state.grower.grow(state.best, state.met, state.wins, order, rng)
        population, best = _trim(pool, state.population, state.best)
        if state.number == SOLO_GENERATIONS:
            population = Population(*(part.repeat(self.population, axis=0) for part in population))

        steps = _SOLO_STEPS if is_solo else STEPS
        steps = 1 if problem.clock.is_overdue() and state.number else steps
        trials = rng.permutation(population.orders)[:_ORDERS_TRIED]
        offspring, orders, wins = anneal_orders(
            pool,
            population.orders,
            trials,
            population.graphs,
            None if is_solo else best,
            steps,
            problem,
            rng,
        )
        graphs = recombine(pool, population.graphs, offspring, self._acceptance(state.number, rng))
        best = graphs[0] if is_solo else improved(pool, best, graphs, rng)
        ages = np.where(
            pool.totals(graphs) > pool.totals(population.graphs), 0, population.ages + 1
        )
        population = Population(
            graphs, np.where(graphs == offspring, orders, population.orders), ages
        )
        population = population if is_solo else self._renew(pool, population, best, rng)
        population = population._replace(
            orders=orders_for(pool, population.graphs, population.orders)
        )

        state.best_scores.append(float(pool.totals(best)))
        state = state._replace(
            population=population,
            best=best,
            met=np.append(offspring, best),
            wins=wins,
            number=state.number + 1,
        )
        return state, self._report(state, problem)

    def _acceptance(self, number: int, rng: np.random.Generator) -> Bonus:
        """How much worse an offspring's part may be and still replace its parent's."""
        if number < SOLO_GENERATIONS:
            return _TIES_MOVE
        temperature = self.temperature * _COOLING ** (number % _REHEAT_EVERY)
        return _TIES_MOVE + temperature * rng.exponential(size=(self.population, 1))

    def _renew(
        self, pool: Pool, population: Population, best: Ids, rng: np.random.Generator
    ) -> Population:
        """Followers take the best graph's better parts, and stale explorers start afresh."""
        explores = np.arange(self.population) % 2 == 1
        offers = np.where(explores[:, None], population.graphs, best)
        graphs = recombine(pool, population.graphs, offers)
        stale = explores & (population.ages > self.lifespan)
        anywhere = rng.integers(GAP * pool.nodes, size=graphs.shape, dtype=np.int32)
        return Population(
            np.where(stale[:, None], pool.simplest, graphs),
            np.where(stale[:, None], anywhere, population.orders),
            np.where(stale, 0, population.ages),
        )

    def _report(self, state: State, problem: Problem) -> Report:
        pool, scores, graphs = state.grower.pool, state.best_scores, state.population.graphs
        members, nodes, totals = pool.members, pool.nodes, pool.totals(graphs)
        family, parent = arcs_of(members[graphs.ravel()])
        holders = np.unique_counts(family % nodes * nodes + parent).counts
        shown = [partial(graph_of, members[graph], nodes) for graph in graphs]
        return Report(
            graph_of(members[state.best], nodes),
            scores[-1],
            len(graphs),
            lambda: np.stack([show() for show in shown]),
            {"mean_score": float(totals.mean()), "pool": len(pool)}
            | diversity((len(parent), holders @ holders), len(graphs)),
            converged=self._is_flat(state) and problem.clock.limit is None,
            met=list(zip(totals.tolist(), shown, strict=True)),
            nearby=partial(one_family_away, pool, state.best),
        )


def _trim(pool: Pool, population: Population, best: Ids) -> tuple[Population, Ids]:
    if len(pool) <= _POOL_PER_NODE * pool.nodes + population.graphs.size:
        return population, best
    new_id = pool.shrink(_POOL_PER_NODE * 3 // 4, np.append(population.graphs, best))
    return population._replace(graphs=new_id[population.graphs]), new_id[best]
