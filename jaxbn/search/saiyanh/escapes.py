"""Phase 3 of SaiyanH: hill climbing that keeps the graph connected, from each neighbour in turn."""

from collections.abc import Iterator

import numpy as np

from jaxbn.search.method import Report
from jaxbn.search.problem import Problem
from jaxbn.search.saiyanh.skeleton import Discrepancies, Pairs
from jaxbn.search.tabu.neighbourhood import Move, Neighbourhood


def climb_and_escape(
    first: Pairs, discrepancies: Discrepancies, problem: Problem, rng: np.random.Generator
) -> Iterator[Report]:
    """A report of the first graph, of the climb from it, and of each try to escape the optimum."""
    yield Report.of_graph(first, problem.scores.graph(first))
    addable = discrepancies.inseparable()
    around = Neighbourhood(problem.within(addable | first | first.T), first)
    tries_left, reported = problem.table.nodes * (problem.table.nodes - 1), 0

    def is_allowed(move: Move) -> bool:
        arc, *reverse = move
        return bool(
            reverse or (_has_bypass(around.graph, *arc) if around.graph[arc] else addable[arc])
        )

    def climb(way_back: Move) -> Move:
        """Never takes the way back, and gives it as it is at the end."""
        while not problem.clock.is_overdue():
            for move, gain in around.moves(rng):
                if gain <= 0:
                    return way_back
                if move != way_back and is_allowed(move):
                    break
            else:
                break
            around.make(move)
            way_back ^= move
        return way_back

    def report(converged: bool = False) -> Report:
        nonlocal reported
        weighed, reported = around.weighed - reported, around.weighed
        return Report.of_graph(around.graph, around.score, max(weighed, 1), converged)

    climb(frozenset())
    untried, optimum = around.moves(rng), around.score
    while tries_left:
        yield report()
        if (move := next((move for move, _ in untried if is_allowed(move)), None)) is None:
            break
        around.make(move)
        way_back = climb(move)
        if around.score > optimum:
            untried, optimum = around.moves(rng), around.score
        else:
            around.make(way_back)
            tries_left -= 1
    yield report(converged=True)


def _has_bypass(graph: Pairs, parent: int, child: int) -> bool:
    """Whether the arc's ends stay connected without it, ignoring directions."""
    joined = graph | graph.T
    joined[parent, child] = joined[child, parent] = False
    reached, newest = joined[parent].copy(), joined[parent]
    while newest.any() and not reached[child]:
        newest = joined[newest].any(0) & ~reached
        reached |= newest
    return bool(reached[child])
