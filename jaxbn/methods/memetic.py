"""The default method: a population of graphs, each improved by local search over node orders."""

from collections import deque
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from jaxtyping import Int64

from jaxbn.errors import check_number, check_whole
from jaxbn.scoring.members import arcs_of, graph_of, members_of
from jaxbn.search.method import MOST_GENERATIONS, Report, diversity, host_generator
from jaxbn.search.orders.best_order import MOST_NODES, best_of_all_orders
from jaxbn.search.orders.climbing import climb_orders, draw_heat, rehearse
from jaxbn.search.orders.growth import Grower
from jaxbn.search.orders.menu import count_wins
from jaxbn.search.orders.nearby import one_family_away
from jaxbn.search.orders.pool import Ids, Orders, Pool
from jaxbn.search.orders.recombination import Bonus, absorb, orders_for, recombine
from jaxbn.search.problem import Problem
from jaxbn.search.rehearsal import rehearsing
from jaxbn_kernels.orders import GAP
from jaxbn_kernels.types import RandomKey

SOLO_GENERATIONS = 5  # one graph alone is the quickest way to a good one, while the pool is small
PROGRESS_PER_NODE = 0.05  # a run has converged if `patience` generations together gain less

_SOLO_HEAT, _SOLO_STEPS, _STEPS = 5.0, 30, 45
_COOLING, _REHEAT_EVERY = 0.9, 40
_ORDERS_TRIED = 6
_POOL_PER_NODE = 256
_TIES_MOVE = 1e-12  # a child's part replaces an equal one, so that graphs drift across plateaus


class Herd(NamedTuple):
    graphs: Ids  # [individual, node]
    orders: Orders
    ages: Int64[np.ndarray, "pop"]  # generations since each last improved


class State(NamedTuple):
    grower: Grower
    herd: Herd
    best: Ids
    met: Ids  # the families that the last local search ended at, and the best graph's
    wins: Int64[np.ndarray, "family"]
    best_scores: deque[float]  # of the latest generations
    number: int


@dataclass(frozen=True, kw_only=True)
class Memetic:
    """The default: graphs improved by local search over node orders, and mixed part by part.

    Attributes:
        population: how many graphs evolve.
        patience: without a time limit, the run ends after so many generations without progress.
        lifespan: an explorer that has not improved for more generations than this starts afresh.
        temperature: at first, a part that is worse by d is accepted with chance exp(-d / this).
        generations: the most generations, or None for no limit.
    """

    name: ClassVar[str] = "memetic"
    default_score: ClassVar[str] = "bdm"
    default_max_parents: ClassVar[int | None] = None
    refuses: ClassVar[tuple[str, ...]] = ()
    is_resumable: ClassVar[bool] = True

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
        if not problem.optional.any():
            return None
        climbing = partial(rehearse, problem.table.nodes, self.population, problem.device)
        with rehearsing(problem, climbing):
            return self._first_generation(problem, host_generator(key))

    def _first_generation(self, problem: Problem, rng: np.random.Generator) -> tuple[State, Report]:
        nodes = problem.table.nodes
        hint = GAP * rng.permutation(nodes)
        grower = Grower.of_best_extensions(problem, hint, rng)
        pool, start = grower.pool, grower.add(members_of(problem.start))
        herd = Herd(start[None], orders_for(pool, start[None], hint[None]), np.zeros(1, np.int64))
        # No order has been tried yet, so each node's best families stand in for the winners.
        wins = np.empty(len(pool), np.int64)
        wins[pool.ranked()] = np.arange(len(pool), 0, -1)
        state = State(grower, herd, start, start, wins, deque(maxlen=int(self.patience) + 1), 0)
        return self._generation(state, problem, rng)

    def step(self, key: RandomKey, state: State, problem: Problem) -> tuple[State, Report]:
        return self._generation(state, problem, host_generator(key))

    def snapshot(self, state: State) -> dict[str, Any]:
        return state._asdict() | {"grower": state.grower.snapshot()}

    def restore(self, snapshot: dict[str, Any], problem: Problem) -> tuple[State, Report]:
        state = State(**snapshot)._replace(
            grower=Grower.restored(problem, snapshot["grower"]),
            herd=Herd(**snapshot["herd"]),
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
        order = rng.choice(state.herd.orders)
        if is_solo:
            state.grower.grow_quickly(state.best, state.wins, order, rng)
        else:
            state.grower.grow(state.best, state.met, state.wins, order, rng)
        herd, best = _trim(pool, state.herd, state.best)
        if state.number == SOLO_GENERATIONS:
            herd = Herd(*(part.repeat(self.population, axis=0) for part in herd))

        wins = count_wins(pool, rng.permutation(herd.orders)[:_ORDERS_TRIED], rng)
        merit = pool.note_use(wins, herd.graphs)
        if is_solo:
            heat, steps = np.full(herd.orders.shape, _SOLO_HEAT, np.float32), _SOLO_STEPS
        else:
            gain = (pool.totals(best) - pool.totals(pool.simplest)) / pool.nodes
            heat, steps = draw_heat(pool.members[best], gain, len(herd.ages), rng), _STEPS
        steps = 1 if problem.clock.is_overdue() and state.number else steps
        children, orders = climb_orders(
            pool, merit, herd.orders, heat, steps, self.population, problem.device, rng
        )

        graphs = recombine(pool, herd.graphs, children, self._acceptance(state.number, rng))
        best = graphs[0] if is_solo else absorb(pool, best, graphs)
        if not is_solo and pool.nodes <= MOST_NODES:
            best = absorb(pool, best, best_of_all_orders(pool, rng)[None])
        ages = np.where(pool.totals(graphs) > pool.totals(herd.graphs), 0, herd.ages + 1)
        herd = Herd(graphs, np.where(graphs == children, orders, herd.orders), ages)
        herd = herd if is_solo else self._renew(pool, herd, best, rng)
        herd = herd._replace(orders=orders_for(pool, herd.graphs, herd.orders))

        state.best_scores.append(float(pool.totals(best)))
        state = state._replace(
            herd=herd, best=best, met=np.append(children, best), wins=wins, number=state.number + 1
        )
        return state, self._report(state, problem)

    def _acceptance(self, number: int, rng: np.random.Generator) -> Bonus:
        """How much worse a child's part may be and still replace its parent's."""
        if number < SOLO_GENERATIONS:
            return _TIES_MOVE
        temperature = self.temperature * _COOLING ** (number % _REHEAT_EVERY)
        return _TIES_MOVE + temperature * rng.exponential(size=(self.population, 1))

    def _protection(self, pool: Pool, herd: Herd) -> Bonus:
        """How much better the best graph's part must be to replace a follower's: no margin."""
        return 0.0

    def _renew(self, pool: Pool, herd: Herd, best: Ids, rng: np.random.Generator) -> Herd:
        """Followers take the best graph's better parts, and stale explorers start afresh."""
        explores = np.arange(self.population) % 2 == 1
        offers = np.where(explores[:, None], herd.graphs, best)
        graphs = recombine(pool, herd.graphs, offers, -self._protection(pool, herd))
        stale = explores & (herd.ages > self.lifespan)
        anywhere = rng.integers(GAP * pool.nodes, size=graphs.shape, dtype=np.int32)
        return Herd(
            np.where(stale[:, None], pool.simplest, graphs),
            np.where(stale[:, None], anywhere, herd.orders),
            np.where(stale, 0, herd.ages),
        )

    def _report(self, state: State, problem: Problem) -> Report:
        pool, scores, graphs = state.grower.pool, state.best_scores, state.herd.graphs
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


def _trim(pool: Pool, herd: Herd, best: Ids) -> tuple[Herd, Ids]:
    if len(pool) <= _POOL_PER_NODE * pool.nodes + herd.graphs.size:
        return herd, best
    new_id = pool.shrink(_POOL_PER_NODE * 3 // 4, np.append(herd.graphs, best))
    return herd._replace(graphs=new_id[herd.graphs]), new_id[best]
