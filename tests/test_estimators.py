"""The scikit-learn estimator."""

import copy

import numpy as np
import pandas as pd
import pytest
from pgmpy.base import DAG, PDAG
from pgmpy.causal_discovery import ExpertKnowledge, HillClimbSearch
from pgmpy.structure_score import BDeu, BICGauss
from sklearn.base import clone

import jaxbn
import oracles
from builders import (
    BASE_EDGES,
    table_of,
    text_frame,
)
from jaxbn import StructureLearner

BASE = text_frame("base")
TIERS = [["wet"], ["rain", "hose", "coin"]]
FORK = {("wet", "rain"), ("wet", "hose")}


def with_node(name):
    graph = DAG(BASE_EDGES)
    graph.add_node(name)
    return graph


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


def seeds_of_two_fits(random_state):
    learner = clone(jaxbn.StructureLearner(method="tabu", random_state=random_state))
    return [learner.fit(text_frame("base")).result_.seed for _ in range(2)]


def test_random_state_is_scikit_learns():
    assert seeds_of_two_fits(np.int64(7)) == [7, 7]
    first, second = drawn = seeds_of_two_fits(np.random.RandomState(3))
    assert first != second
    assert seeds_of_two_fits(np.random.RandomState(3)) == drawn
    np.random.seed(3)  # noqa: NPY002
    assert seeds_of_two_fits(None) == drawn
