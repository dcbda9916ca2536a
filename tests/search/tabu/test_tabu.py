"""Tabu search."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxbn
import oracles
from builders import (
    rngs,
    table_of,
    tangled_table,
)
from jaxbn import Tabu


def neighbours(graph):
    for u, v in itertools.permutations(range(len(graph)), 2):
        for flip_too in {False, bool(graph[u, v])}:
            other = graph.copy()
            other[u, v] ^= True
            other[v, u] |= flip_too
            if oracles.is_dag(other):
                yield other


@settings(max_examples=6)
@given(rngs, st.sampled_from(["bic", "k2"]))
def test_each_tabu_move_is_the_best_to_a_graph_not_lately_seen(rng, score):
    frame, path = tangled_table(rng, 5), []
    method, table = Tabu(memory=4, patience=6), table_of(frame)
    result = jaxbn.learn(frame, method, score, callback=lambda g: path.append(g.population[0]))

    def total(graph):
        families = enumerate(map(np.flatnonzero, graph.T))
        return sum(oracles.family_score(score, table, *family) for family in families)

    for step, (graph, after) in enumerate(itertools.pairwise(path[:-1])):
        seen = {old.tobytes() for old in path[max(0, step - 4) : step]}
        allowed = [other for other in neighbours(graph) if other.tobytes() not in seen]
        assert any(np.array_equal(after, other) for other in allowed)
        assert total(after) == pytest.approx(max(map(total, allowed)))
    assert result.score == pytest.approx(max(map(total, path)))
    assert len(path) - 2 == result.history.best_score.idxmax() + 6
