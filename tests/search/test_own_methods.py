"""A method from a user's own script, and the slips that are easy to make in one."""

from dataclasses import dataclass
from typing import ClassVar

import pytest

import jaxbn
from builders import BASE_EDGES, text_frame
from jaxbn.search.method import Method, Report
from jaxbn.search.overrides import with_settings

BASE = text_frame("base")


@dataclass(frozen=True)
class Nameless(Method):
    arcs: tuple = tuple(BASE_EDGES)
    error: float = 0.0

    def init(self, key, problem):
        graph = problem.table.adjacency(self.arcs)
        return None, Report.of_graph(
            graph, problem.scores.graph(graph) + self.error, converged=True
        )

    def step(self, key, state, problem):
        raise AssertionError("it has converged")


class Fixed(Nameless):
    name: ClassVar[str] = "fixed"


class Stateless(Fixed):
    def init(self, key, problem):
        return super().init(key, problem)[1]


class Misspelt(Fixed):
    refuses = ("strat",)


def test_it_gives_a_whole_result():
    result = jaxbn.learn(BASE, Fixed())
    assert (result.method, set(result.edges)) == ("fixed", BASE_EDGES)
    assert result.score == jaxbn.score(BASE, BASE_EDGES)


def test_it_needs_no_settings():
    @dataclass(frozen=True)
    class Bare:
        name: ClassVar[str] = "bare"

    assert with_settings(Bare(), []) == Bare()


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        (Fixed(), {"forbidden": [("rain", "wet")]}, "gave 'wet' parents that break"),
        (Fixed(), {"required": [("coin", "rain")]}, "gave 'rain' parents that break"),
        (Fixed(), {"max_parents": 1}, "gave 'wet' parents that break"),
        (Fixed((("rain", "wet"), ("wet", "rain"))), {}, "'fixed' returned form a cycle"),
        (Fixed(error=1), {}, "reported the score"),
        (Fixed(error=float("nan")), {}, "reported the score nan"),
        (Fixed(), {"checkpoint": "unused.npz"}, "takes no checkpoint"),
        (Nameless(), {}, "needs the class attribute `name`"),
        (Stateless(), {}, r"must return \(state, report\)"),
        (Misspelt(), {}, "did you mean 'start'"),
    ],
)
def test_a_slip_is_named(method, options, message):
    with pytest.raises(jaxbn.InputError, match=message):
        jaxbn.learn(BASE, method, **options)
