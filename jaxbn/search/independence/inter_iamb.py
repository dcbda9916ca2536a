"""Inter-IAMB (Tsamardinos, Aliferis and Statnikov, 2003), with its graph built as in bnlearn."""

from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar, TypeAlias

import numpy as np
from jaxtyping import Bool, Integer

from jaxbn.data.table import Table
from jaxbn.errors import check_number, check_whole, unknown
from jaxbn.graphs.orientation import Orientation
from jaxbn.search.independence.batching import BatchedTests, Procedure, crossed, mutual
from jaxbn.search.method import Method, Report, host_generator
from jaxbn.search.problem import Problem
from jaxbn_kernels.types import RandomKey

MODES = ("graph", "blanket")


@dataclass(frozen=True, kw_only=True)
class InterIAMB(Method):
    """Inter-IAMB: independence tests find each Markov blanket, and the graph within the blankets.

    It does not maximise the score, which it only reports.

    Attributes:
        test_level: The significance level. A G-test with a higher p-value shows independence.
        most_given: The largest number of variables that a test conditions on, or None for no limit.
        mode: "graph" finds the skeleton and v-structures within the blankets. "blanket" joins each
            variable to its whole blanket, and directs the arcs along a random order.

    Examples:
        >>> import jaxbn
        >>> data = jaxbn.load_network("asia").sample(1000)
        >>> jaxbn.learn(data, jaxbn.InterIAMB(test_level=0.01)).method
        'inter-iamb'
    """

    name: ClassVar[str] = "inter-iamb"
    refuses: ClassVar[tuple[str, ...]] = ("start", "max_parents", "parent_caps", "interventions")

    test_level: float = 0.05
    most_given: int | None = None
    mode: str = "graph"

    def __post_init__(self) -> None:
        check_number("test_level", self.test_level, 0, 1)
        if self.most_given is not None:
            check_whole("most_given", self.most_given, 0)
        if self.mode not in MODES:
            raise unknown("mode", self.mode, MODES)

    def init(self, key: RandomKey, problem: Problem) -> tuple[None, Report] | None:
        return self.step(key, None, problem) if problem.constraints.optional.any() else None

    def step(self, key: RandomKey, state: None, problem: Problem) -> tuple[None, Report]:
        """The whole method is one generation."""
        rng = host_generator(key)
        tests = BatchedTests(
            problem.scores.independence_tests(), self.test_level, self.most_given, problem.clock
        )
        blankets = find_blankets(problem.table, tests, rng)
        if self.mode == "blanket":
            found = Orientation(blankets, problem.constraints, rng)
            found.follow_an_order()
        else:
            found = Orientation(find_skeleton(blankets, tests), problem.constraints, rng)
            for *tails, head in find_colliders(found.joined, blankets, tests, rng):
                found.collide(tails, head)
            found.propagate()
            found.extend()
        graph = found.graph
        return None, Report.of_graph(graph, problem.scores.graph(graph), converged=True)


Pairs: TypeAlias = Bool[np.ndarray, "node node"]


def find_blankets(table: Table, tests: BatchedTests, rng: np.random.Generator) -> Pairs:
    nodes = rng.permutation(np.flatnonzero(table.is_informative))  # ties go by this order
    procedures = (_blanket(target, nodes, table.nodes, tests) for target in nodes.tolist())
    return mutual(table.nodes, nodes, tests.answer(procedures))


def find_skeleton(blankets: Pairs, tests: BatchedTests) -> Pairs:
    """The pairs in each other's blanket that no part of the smaller blanket separates."""
    pairs = np.argwhere(np.triu(blankets))
    procedures = (_within(blankets, x, y, [], tests) for x, y in pairs.tolist())
    skeleton = np.zeros_like(blankets)
    skeleton[*pairs.T] = np.array(tests.answer(procedures)) <= tests.log_level
    return skeleton | skeleton.T


def find_colliders(
    skeleton: Pairs, blankets: Pairs, tests: BatchedTests, rng: np.random.Generator
) -> list[tuple[int, int, int]]:
    """Each x -> z <- y as (x, y, z), the surest first."""
    triples = [
        (x, y, z)
        for z in range(len(skeleton))
        for x, y in combinations(np.flatnonzero(skeleton[z]).tolist(), 2)
        if not skeleton[x, y]
    ]
    log_p = np.array(tests.answer(_within(blankets, x, y, [z], tests) for x, y, z in triples))
    order = np.lexsort((rng.random(len(triples)), log_p))
    return [triples[place] for place in order if log_p[place] <= tests.log_level]


def _blanket(
    target: int, ranked: Integer[np.ndarray, "member"], nodes: int, tests: BatchedTests
) -> Procedure[list[int]]:
    blanket: list[int] = []
    barred, met = [target], set()
    while tests.most_given is None or len(blanket) <= tests.most_given:
        is_outside = np.ones(nodes, bool)
        is_outside[blanket + barred] = False
        if len(outside := ranked[is_outside[ranked]]) == 0:
            break
        log_p = yield crossed(target, outside, [()], blanket)
        if log_p.min() > tests.log_level:
            break
        blanket.append(int(outside[log_p.argmin()]))
        yield from _shrink(target, blanket, tests)
        if frozenset(blanket) in met:
            barred.append(blanket.pop())
        else:
            met.add(frozenset(blanket))
    return blanket


def _shrink(target: int, blanket: list[int], tests: BatchedTests) -> Procedure[None]:
    """Oldest first, remove each member but the newest that is independent given the rest."""
    place = 0
    while place < len(blanket) - 1:
        turns = range(place, len(blanket) - 1)
        asked = [[target, blanket[turn], *blanket[:turn], *blanket[turn + 1 :]] for turn in turns]
        is_loose = (yield np.array(asked, np.int32)) > tests.log_level
        if not is_loose.any():
            return
        place += int(is_loose.argmax())
        del blanket[place]


def _within(
    blankets: Pairs, x: int, y: int, fixed: list[int], tests: BatchedTests
) -> Procedure[float]:
    """The largest ln p of x against y, given the fixed variables and part of the smaller blanket.

    Blankets of one size are both tried, so that the order of the columns decides nothing.
    """
    pools = {frozenset(np.flatnonzero(blankets[end]).tolist()) - {x, y, *fixed} for end in (x, y)}
    weakest = -np.inf
    for pool in pools:
        if len(pool) == min(map(len, pools)) and weakest <= tests.log_level:
            weakest = max(weakest, (yield from tests.weakest(x, [y], list(pool), fixed))[0])
    return weakest
