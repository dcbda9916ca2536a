"""A short form of `memetic` for replicates, which pass on the families that were worth scoring.

No score, order or graph is passed on, and nothing comes from the search on the whole table. Each
replicate also extends families by itself, so it can find what no other did.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int64

from jaxbn.scoring.members import Members, distinct_families, graph_of, stacked, trimmed
from jaxbn.search.orders.best_order import MOST_NODES, best_of_all_orders
from jaxbn.search.orders.climbing import climb_orders, draw_heat
from jaxbn.search.orders.growth import Grower
from jaxbn.search.orders.menu import count_wins
from jaxbn.search.orders.pool import highest
from jaxbn.search.orders.recombination import absorb, orders_for
from jaxbn.search.problem import Problem
from jaxbn_kernels.orders import GAP

_PER_NODE = 10  # families on the shortlist
_ORDERS, _ORDERS_TRIED, _STEPS, _FIRST_HEAT = 4, 2, 45, 5.0
_QUICK_ROUNDS = 3  # later ones also turn families and probe for parents that act together
_MERIT_OF_USE = 256  # for being in the best graph: twice that of winning every trial


class Shortlist(NamedTuple):
    families: Members
    merit: Int64[np.ndarray, "family"]

    @classmethod
    def of(cls, lists: list["Shortlist"], nodes: int) -> "Shortlist":
        """Each node's families with the most merit in all the lists together."""
        families, place = distinct_families(stacked([part.families for part in lists]), nodes)
        merit = np.bincount(place, np.concatenate([part.merit for part in lists])).astype(np.int64)
        kept = highest(families[:, 0], merit, _PER_NODE)
        return cls(trimmed(families[kept]), merit[kept])


NO_FAMILIES = Shortlist(np.zeros((0, 1), np.int32), np.zeros(0, np.int64))


def short_search(
    problem: Problem, known: Shortlist, rounds: int, room: int, rng: np.random.Generator
) -> tuple[Bool[np.ndarray, "node node"], Shortlist]:
    """The best graph found, and the families that won under some order."""
    nodes = problem.table.nodes
    orders = GAP * rng.random((min(_ORDERS, room), nodes)).argsort().astype(np.int32)
    grower = Grower(problem, orders[0], rng, known.families)
    pool, best = grower.pool, grower.pool.simplest
    heat = np.full(orders.shape, _FIRST_HEAT, np.float32)
    for number in range(rounds):
        wins = count_wins(pool, orders[:_ORDERS_TRIED], rng)
        merit = pool.note_use(wins, best)
        gain = (pool.totals(best) - pool.totals(pool.simplest)) / nodes
        heat = draw_heat(pool.members[best], gain, len(orders), rng) if number else heat
        graphs, orders = climb_orders(pool, merit, orders, heat, _STEPS, room, problem.device, rng)
        best = absorb(pool, best, graphs)
        problem.clock.check()
        if number < rounds - 1:
            orders = np.concatenate([orders_for(pool, best[None], orders[:1]), orders[1:]])
            if number >= _QUICK_ROUNDS:
                grower.grow(best, graphs, wins, orders[0], rng)
            elif number == rounds - 2:
                grower.grow_narrowly(best, orders[0], rng)
            else:
                grower.grow_quickly(best, wins, orders[0], rng)
    if nodes <= MOST_NODES:
        best = absorb(pool, best, best_of_all_orders(pool, rng)[None])
    wins[best] += _MERIT_OF_USE
    return graph_of(pool.members[best], nodes), Shortlist(pool.members[wins > 0], wins[wins > 0])
