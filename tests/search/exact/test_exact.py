"""The integer program, against dynamic programming."""

import itertools
import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxbn
import oracles
from builders import (
    BASE_BIC,
    best_possible,
    random_dags,
    rngs,
    table_of,
    tangled_table,
    text_frame,
)
from jaxbn import Exact, Memetic
from jaxbn._runtime.clock import Clock
from jaxbn.graphs.families import stacked
from jaxbn.search.exact import candidates, clusters, cutting, method

# A poor first graph leaves the work to the program.
UNAIDED = Exact(search=Memetic(generations=0))
BASE = text_frame("base")


@settings(max_examples=20)
@given(rngs, st.integers(2, 9), st.booleans(), st.sampled_from(["bic", "bic", "aic", "bdeu"]))
def test_the_optimum_is_that_of_dynamic_programming(rng, nodes, constrained, score):
    frame, cap = tangled_table(rng, nodes), int(rng.integers(1, 4)) if constrained else nodes
    required = random_dags(rng, 0.1, 1, nodes)[0] & constrained
    required &= required.cumsum(0) <= cap
    forbidden = (rng.random((nodes, nodes)) < 0.25) & ~required & constrained
    arcs = {"required": np.argwhere(required), "forbidden": np.argwhere(forbidden)}
    result = jaxbn.learn(frame, UNAIDED, score, max_parents=cap, **arcs)
    best = best_possible(table_of(frame), score, required, forbidden, cap)
    assert result.score == pytest.approx(best, abs=1e-7)
    assert result.proof == (result.score, True, min(cap, nodes - 1))
    assert (result.history.upper_bound >= best - 1e-7).all()


def test_twelve_variables():
    frame, none = jaxbn.load_network("car").sample(300), np.zeros((12, 12), bool)
    result = jaxbn.learn(frame, UNAIDED)
    assert result.score == pytest.approx(
        best_possible(table_of(frame), "bic", none, none, 3), abs=1e-7
    )
    assert result.proof.optimal


@pytest.mark.parametrize("linear_rounds", [0, 1, 200])
@settings(max_examples=12)
@given(rngs)
def test_random_scores_are_solved_with_few_cuts_or_many(linear_rounds, rng):
    nodes = 7
    sets = (combo for size in range(3) for combo in itertools.combinations(range(nodes), size))
    families = [(child, *own) for own in sets for child in range(nodes) if child not in own]
    scores = {family: rng.random() * len(family) for family in families}
    members = stacked([np.array([family], np.int32) for family in families])
    scored = candidates.Scored(members, np.array(list(scores.values())))
    best = oracles.optimum(nodes, lambda child, own: scores.get((child, *sorted(own)), -math.inf))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cutting, "MOST_LINEAR_ROUNDS", linear_rounds)
        path = list(cutting.CuttingPlanes(scored, np.zeros((nodes, nodes), bool), Clock(None), rng))
    assert all(oracles.is_dag(one.graph) and one.bound >= best - 1e-7 for one in path)
    assert path[-1].score == path[-1].bound == pytest.approx(best)


@settings(max_examples=30)
@given(rngs)
def test_clusters_are_found_if_and_only_if_one_is_violated(rng):
    child = np.arange(6, dtype=np.int32).repeat(2)
    parents = (rng.random((12, 6)) < rng.uniform(0.1, 0.4)) & (child[:, None] != np.arange(6))
    support = clusters.Support(child, parents, rng.dirichlet([1, 1], 6).ravel())

    def is_violated(cluster):
        families = zip(*support, strict=True)
        return (
            sum(w for v, own, w in families if v in cluster and not own[list(cluster)].any())
            < 0.9999
        )

    every = (
        frozenset(one) for size in range(2, 7) for one in itertools.combinations(range(6), size)
    )
    violated, thorough = (
        set(filter(is_violated, every)),
        clusters.worst_clusters(support, Clock(None)),
    )
    assert thorough | clusters.grown_clusters(support) <= violated
    assert bool(thorough) == bool(violated)


def test_the_output_says_what_is_proven(tmp_path):
    result = jaxbn.learn(BASE, "exact")
    assert "proof   optimal among the graphs with at most 3 parents a node" in result.summary()
    result.save(tmp_path / "result.json")
    proof = json.loads((tmp_path / "result.json").read_text())["proof"]
    assert proof == {"upper_bound": pytest.approx(BASE_BIC), "optimal": True, "max_parents": 3}
    assert jaxbn.learn(BASE, "tabu").proof is None


def test_a_run_that_is_stopped_gives_a_bound_and_no_proof():
    frame = jaxbn.load_network("asia").sample(900)
    whole = jaxbn.learn(frame, UNAIDED)
    early = jaxbn.learn(frame, UNAIDED, callback=lambda one: one.number == len(whole.history) - 2)
    assert early.score <= whole.score < early.proof.upper_bound
    assert not early.proof.optimal
    assert "not proven optimal; no graph with at most 3 parents" in early.summary()


def test_it_starts_from_memetics_graph_under_its_cap():
    frame = jaxbn.load_network("asia").sample(900)
    first = jaxbn.learn(frame, score="bic", max_parents=1, seed=4).history.best_score
    history = jaxbn.learn(frame, "exact", max_parents=1, seed=4).history
    assert history.best_score[: len(first)].equals(first)


def test_a_start_must_fit_the_default_cap_unless_its_arcs_are_required():
    frame, crowd = text_frame("wide").iloc[:, :6], [(f"v{i}", "v0") for i in range(1, 5)]
    with pytest.raises(jaxbn.InputError, match="max_parents, which is 3"):
        jaxbn.learn(frame, "exact", start=crowd)
    result = jaxbn.learn(frame, "exact", start=crowd, required=crowd)
    assert set(crowd) <= set(result.edges)
    assert result.proof[1:] == (True, 3)


def test_too_many_candidates_end_the_run_without_a_proof(monkeypatch):
    monkeypatch.setattr(method, "MOST_CANDIDATES", 3)
    with pytest.warns(jaxbn.JaxbnWarning, match="over 3 parent sets"):
        result = jaxbn.learn(BASE, "exact")
    assert (result.stop_reason, result.proof.optimal) == ("gave_up", False)
    assert result.proof.upper_bound > result.score == pytest.approx(BASE_BIC)


def test_too_many_parent_sets_are_refused():
    with pytest.raises(jaxbn.InputError, match="lower max_parents"):
        jaxbn.learn(text_frame("wide").iloc[:, :40], "exact", max_parents=12)
