"""What the user knows of the graph, and the scikit-learn estimator."""

import copy
import itertools
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pgmpy.base import DAG, PDAG
from pgmpy.causal_discovery import ExpertKnowledge, HillClimbSearch
from pgmpy.structure_score import BDeu, BICGauss
from sklearn.base import clone

import jaxbn
import oracles
from builders import (
    BASE_BIC,
    BASE_EDGES,
    densities,
    random_dags,
    rngs,
    table_of,
    text_frame,
    written,
)
from jaxbn import StructureLearner
from jaxbn.data.table import Table
from jaxbn.graphs.equivalence import reversible_arcs

BASE = text_frame("base")
TIERS = [["wet"], ["rain", "hose", "coin"]]
FORK = {("wet", "rain"), ("wet", "hose")}


@pytest.mark.parametrize(
    ("options", "bic", "edges"),
    [
        ({"allowed": [("rain", "wet")]}, -217.839261, {("rain", "wet")}),
        ({"allowed": ["rain -> wet"], "required": "hose->wet"}, BASE_BIC, BASE_EDGES),
        ({"tiers": TIERS}, -210.112664, FORK),
        ({"tiers": ["wet", ["rain", "hose"]]}, -210.112664, FORK),
        ({"parent_caps": {"wet": 0}}, -210.112664, FORK),
        ({"allowed": [], "tiers": [[]], "parent_caps": {}}, BASE_BIC, BASE_EDGES),
        ({"knowledge": ExpertKnowledge()}, BASE_BIC, BASE_EDGES),
        ({"knowledge": ExpertKnowledge(temporal_order=TIERS)}, -210.112664, FORK),
        (
            {"knowledge": ExpertKnowledge(search_space=[("rain", "wet")])},
            -217.839261,
            {("rain", "wet")},
        ),
        (
            {"knowledge": {"forbidden": ["rain -> wet"]}, "forbidden": ["hose -> wet"]},
            -210.112664,
            FORK,
        ),
        ({"knowledge": {"max_parents": 0}, "max_parents": 2}, BASE_BIC, BASE_EDGES),
    ],
)
def test_the_optimum_under_knowledge(options, bic, edges):
    result = jaxbn.learn(BASE, score="bic", **options)
    assert (result.score, set(result.edges)) == (pytest.approx(bic, abs=1e-6), edges)
    assert jaxbn.learn(BASE, score="bic", **result.options).options == result.options


def test_a_file_of_knowledge(tmp_path):
    jaxbn.learn(BASE, allowed=[("wet", "rain")]).save(tmp_path / "first.json")
    text = """\ufeff
        required = ["coin -> wet"]
        Forbidden = [["rain", "coin"]]
        tiers = [["wet"], ["hose"]]
        max-parents = 2
        start = "first.json"
        [parent_caps]
        rain = 1
    """
    result = jaxbn.learn(BASE, score="bic", knowledge=written(tmp_path, text, "known.toml"))
    assert result.score == pytest.approx(-212.303677, abs=1e-6)
    names = "required", "forbidden", "tiers", "max_parents", "start", "parent_caps"
    assert [result.options[name] for name in names] == [
        [("coin", "wet")],
        [("rain", "coin")],
        [["wet"], ["hose"]],
        2,
        [("wet", "rain")],
        {"rain": 1},
    ]
    with pytest.raises(jaxbn.InputError, match=r"not TOML.*line 1"):
        jaxbn.learn(BASE, knowledge=written(tmp_path, "rain -> wet", "known.toml"))


def with_node(name):
    graph = DAG(BASE_EDGES)
    graph.add_node(name)
    return graph


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"required": [("rain", "wet")], "tiers": TIERS},
            "rain -> wet is both required and against",
        ),
        ({"start": BASE_EDGES, "allowed": [("rain", "wet")]}, "hose -> wet is both in the start"),
        ({"start": with_node("coins")}, "did you mean 'coin'"),
        ({"tiers": [["wet"], ["wet"]]}, "'wet' is in more than one tier"),
        ({"tiers": [["Wet"]]}, "did you mean 'wet'"),
        ({"allowed": [("rian", "wet")]}, "did you mean 'rain'"),
        ({"parent_caps": {"wett": 1}}, "did you mean 'wet'"),
        ({"parent_caps": {"wet": -1}}, "parent cap of 'wet' must be at least 0"),
        ({"parent_caps": {"wet": 1}, "required": BASE_EDGES}, "parents of 'wet' that are required"),
        ({"knowledge": {"require": []}}, "did you mean 'required'"),
        ({"knowledge": {"max_parents": 1}, "method": "inter-iamb"}, "takes no max_parents"),
        ({"knowledge": 3}, "knowledge must be"),
        ({"knowledge": "absent.toml"}, "cannot read absent.toml: No such file"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(jaxbn.InputError, match=re.escape(message)):
        jaxbn.learn(BASE, **options)


def colliders(graph):
    apart = ~(graph | graph.T | np.eye(len(graph), dtype=bool))
    return graph[:, None] & graph & apart[:, :, None]


@given(rngs, densities, st.integers(0, 2))
def test_an_arc_is_undirected_if_an_equally_good_dag_reverses_it(rng, density, regimes):
    nodes = 6
    graph, one_way = (
        random_dags(rng, max(density, 0.5), 1, nodes)[0],
        rng.random((nodes, nodes)) < 0.15,
    )
    masks = np.column_stack([np.ones(nodes, bool), rng.random((nodes, regimes)) < 0.85])
    table = Table(range(nodes), ["a"] * nodes, np.zeros(masks.shape, int), masks=masks)
    joined, expected = graph | graph.T, np.zeros_like(graph)
    for order in map(np.array, itertools.permutations(range(nodes))):
        other = joined & (order[:, None] < order)
        # An intervention cuts the arcs into the variables that it sets.
        cut = ((graph & kept, other & kept) for kept in masks.T)
        is_alike = all(((ours | ours.T) == (theirs | theirs.T)).all() for ours, theirs in cut)
        if (
            is_alike
            and other[graph & one_way].all()
            and (colliders(other) == colliders(graph)).all()
        ):
            expected |= graph & other.T
    np.testing.assert_array_equal(reversible_arcs(table, graph, one_way), expected)


def test_a_required_arc_stays_directed():
    frame, known = (
        text_frame("identical_columns"),
        ExpertKnowledge(required_edges=[("a", "a_copy")]),
    )
    assert len(StructureLearner().fit(frame).causal_graph_.undirected_edges) == 2
    graph = StructureLearner(expert_knowledge=known).fit(frame).causal_graph_
    assert graph.has_directed_edge("a", "a_copy")


@pytest.mark.parametrize("return_type", ["dag", "pdag"])
def test_the_estimator_stands_in_for_pgmpys(return_type):
    options = {"scoring_method": "bic-d", "max_indegree": 2, "return_type": return_type}
    known = ExpertKnowledge(forbidden_edges=[("wet", "rain"), ("wet", "hose")])
    ours, theirs = (
        kind(
            **options,
            expert_knowledge=copy.deepcopy(known),
            max_iter=1e3,
            epsilon=1e-4,
            show_progress=False,
        ).fit(BASE.astype(object))
        for kind in (StructureLearner, HillClimbSearch)
    )
    assert (
        type(ours.causal_graph_)
        is type(theirs.causal_graph_)
        is {"dag": DAG, "pdag": PDAG}[return_type]
    )
    assert ours.causal_graph_ == theirs.causal_graph_
    pd.testing.assert_frame_equal(ours.adjacency_matrix_, theirs.adjacency_matrix_, check_like=True)
    assert list(ours.feature_names_in_) == list(theirs.feature_names_in_)
    assert HillClimbSearch().get_params().keys() <= ours.get_params().keys()
    if return_type == "dag":
        assert ours.score(true_graph=with_node("coin")) == 0
        assert ours.score(BASE.astype(object)) == theirs.score(BASE.astype(object))


def test_fitting_twice_changes_nothing():
    frame, start = BASE.copy(), DAG([("wet", "hose")])
    known = ExpertKnowledge(
        search_space=[*FORK], temporal_order=TIERS, required_edges=[("wet", "rain")]
    )
    learner, before = (
        StructureLearner(start_dag=start, expert_knowledge=known),
        copy.deepcopy(vars(known)),
    )
    first = learner.fit(frame).result_
    for again in (learner.fit(frame).result_, clone(learner).fit(frame).result_):
        assert (again.edges, again.score) == (first.edges, first.score)
    assert (vars(known), list(start.edges), frame.equals(BASE)) == (before, [("wet", "hose")], True)


def test_pgmpys_scores_keep_their_settings():
    frame = BASE.astype(object)
    for given_score, theirs in (("bdeu", BDeu(frame)), (BDeu(frame, 3), BDeu(frame, 3))):
        learner = StructureLearner(given_score, return_type="dag").fit(frame)
        assert learner.result_.score == pytest.approx(theirs.score(learner.causal_graph_))
    with pytest.raises(jaxbn.InputError, match="cannot use the score BICGauss"):
        StructureLearner(BICGauss(pd.DataFrame(np.eye(3)))).fit(frame)


def test_the_estimators_options_reach_the_search():
    learner = StructureLearner(
        tabu_length=7, max_iter=1, table_options={"drop": "x3", "weight_kind": "counts"}
    )
    result = learner.fit(BASE.to_numpy(), sample_weight=[2] * 80).result_
    assert (result.method, result.settings["memory"], len(result.edges)) == ("tabu", 7, 1)
    assert result.nodes == ["x0", "x1", "x2"]
    assert result.score == pytest.approx(
        oracles.bic(
            table_of(BASE.iloc[:, :3], weights=[2] * 80, weight_kind="counts"),
            result.schema.adjacency(result.edges),
        )
    )
    assert result.data["rows"] == 160
    assert len(StructureLearner(method="tabu", epsilon=100).fit(BASE).result_.edges) == 1
    with pytest.raises(jaxbn.InputError, match="'memetic' takes no tabu_length"):
        StructureLearner(tabu_length=7, method="memetic").fit(BASE)
