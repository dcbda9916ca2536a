"""Bootstrap replicates of `memetic` that pass on candidates, so that most need only a short search.

A replicate scores every candidate on its own rows, and extends families by itself, so it can find
what no other did. Nothing comes from the search on the whole table.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int64

from jaxbn._runtime.clock import Clock
from jaxbn.graphs.families import Members, distinct_families, graph_of, stacked, trimmed
from jaxbn.search.loop import Generation, search
from jaxbn.search.memetic.growth import Grower
from jaxbn.search.memetic.method import SOLO_GENERATIONS, Memetic
from jaxbn.search.memetic.order_search import STEPS, anneal_orders
from jaxbn.search.memetic.pool import Ids, Pool, highest
from jaxbn.search.memetic.recombination import absorb, improved, orders_for
from jaxbn.search.problem import Problem
from jaxbn_kernels.search.orders import GAP

PILOTS = 3  # replicates that search in full
_PER_NODE, _BREADTH = 7, 2  # families on the shortlist, and extensions of each one in use
_ORDERS, _ORDERS_TRIED = 4, 2
_PATIENCE = 14
_PILOTS_END = 0.75  # of a time limit, whose first half went to the search on all rows
_MERIT_OF_USE = 256  # for being in the best graph: twice that of winning every trial


class Shortlist(NamedTuple):
    families: Members
    merit: Int64[np.ndarray, "family"]
    graphs: list[Members]  # that the pilots and the latest replicate ended at

    @classmethod
    def of(cls, lists: list["Shortlist"], nodes: int) -> "Shortlist":
        """Each node's families with the most merit in all the lists together."""
        families, place = distinct_families(stacked([part.families for part in lists]), nodes)
        merit = np.bincount(place, np.concatenate([part.merit for part in lists])).astype(np.int64)
        kept = highest(families[:, 0], merit, _PER_NODE)
        graphs = [graph for part in lists for graph in part.graphs]
        return cls(trimmed(families[kept]), merit[kept], [*graphs[:-1][:PILOTS], graphs[-1]])


class Found(NamedTuple):
    graph: Bool[np.ndarray, "node node"]
    shortlist: Shortlist


def full_search(problem: Problem, method: Memetic, seed: int, whole: Clock) -> Found:
    """Short searches cannot leave a deep local optimum, so the first replicates search in full.

    Under a time limit they leave the end of it to the short ones, once they have a fair graph.
    """

    def is_late(generation: Generation) -> bool:
        return generation.number >= SOLO_GENERATIONS and whole.is_up(_PILOTS_END)

    method = replace(method, patience=min(method.patience, _PATIENCE), generations=None)
    state = search(method, problem, seed, is_late).state
    problem.clock.check_not_ended()
    return _found(state.grower.pool, state.best, state.wins)


def short_search(problem: Problem, known: Shortlist, rng: np.random.Generator) -> Found:
    """Extend the best mixture of the known graphs, and then search orders, half of them random."""
    nodes, room = problem.table.nodes, problem.scores.workload.population
    orders = GAP * rng.random((min(_ORDERS, room), nodes)).argsort().astype(np.int32)
    listed = stacked([*known.graphs, known.families])
    grower = Grower.of_known(problem, listed, rng)
    pool = grower.pool
    graphs = pool.enlist(stacked(known.graphs)).reshape(-1, nodes)
    best = absorb(pool, graphs[0], graphs[1:])
    orders[::2] = orders_for(pool, np.tile(best, (len(orders[::2]), 1)), orders[::2])
    grower.grow_near(best, orders[0], _BREADTH, rng)
    graphs, _, wins = anneal_orders(
        pool, orders, orders[:_ORDERS_TRIED], best, best, STEPS, problem, rng
    )
    return _found(pool, improved(pool, best, graphs, rng), wins)


def _found(pool: Pool, best: Ids, wins: Int64[np.ndarray, "family"]) -> Found:
    merit = wins + _MERIT_OF_USE * np.bincount(best, minlength=len(wins))
    shortlist = Shortlist(pool.members[merit > 0], merit[merit > 0], [pool.members[best]])
    return Found(graph_of(pool.members[best], pool.nodes), shortlist)
