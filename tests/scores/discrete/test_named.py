"""Each score against R bnlearn and against its definition; priors; users' own scores."""

import math

import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jax.scipy.special import xlogy

import jaxbn
import oracles
from builders import (
    BASE_BIC,
    BASE_EDGES,
    NODES,
    QUICK,
    densities,
    random_dags,
    random_table,
    rngs,
    scorer_for,
    text_frame,
)
from jaxbn import scores
from jaxbn.graphs.families import members_of
from jaxbn.scores.discrete import regret
from jaxbn.scores.registry import SCORES

BASE = text_frame("base")
GRAPHS = {
    "base": [*BASE_EDGES, ("wet", "coin")],
    "unseen_combinations": [("a", "b"), ("a", "c"), ("b", "c")],
    "many_states": [("code", "band")],
}
# R bnlearn 5.1's score() of those graphs, with prior = "uniform" for BDs.
BNLEARN = {
    "loglik": (-192.8730797437, -81.0130488308, -3422.269484794),
    "aic": (-200.8730797437, -107.0130488308, -4021.269484794),
    "bic": (-210.4011862824, -128.9684817343, -5338.149916531),
    "ebic": (-218.7189524492, -135.5601554663, -5339.536210892),
    "bdeu": (-211.5960503272, -110.2596804781, -5160.854648149),
    "k2": (-207.9146860086, -106.7165752907, -3932.110585698),
    "qnml": (-207.7944630143, -106.3060539085, -3916.98741126),
    "fnml": (-209.4306187438, -104.2770092837, -4020.093287125),
    "bds": (-211.5960503272, -106.9562345085, -5160.854648149),
    scores.BDs(ess=10): (-205.6569139658, -106.181140328, -4510.46506014),
    scores.BDeu(ess=10): (-205.6569139658, -106.462498101, -4510.46506014),
    scores.EBIC(gamma=1): (-227.0367186159, -142.1518291983, -5340.922505253),
    scores.BIC(penalty_weight=2): (-227.9292928211, -176.9239146378, -7254.030348268),
}


@pytest.mark.filterwarnings("ignore:the many numbers")
@pytest.mark.parametrize("score", BNLEARN, ids=str)
def test_scores_equal_bnlearns(score):
    found = [jaxbn.score(text_frame(name), edges, score) for name, edges in GRAPHS.items()]
    assert found[:2] == pytest.approx(BNLEARN[score][:2], rel=1e-10)
    # For hundreds of cells its regret is 1e-4 from the exact sum, which the next test checks.
    assert found[2] == pytest.approx(BNLEARN[score][2], abs=1e-3 if "nml" in str(score) else 1e-8)


@pytest.mark.parametrize("name", SCORES)
@settings(max_examples=10)
@given(rngs, densities, st.sampled_from([2, 6, 40]), st.booleans())
def test_scores_equal_their_definitions(x64, name, rng, density, most_states, awkward):
    table = random_table(rng, most_states, weighted=awkward, masked=awkward)
    graph = random_dags(rng, min(density, 0.15) if name == "qnml" else density, pop=1)[0]
    found = scorer_for(table, SCORES[name](sparsity=0), graph).families(members_of(graph))
    expected = [
        oracles.family_score(name, table, child, np.flatnonzero(graph[:, child]))
        for child in range(NODES)
    ]
    assert found == pytest.approx(expected, rel=1e-9, abs=1e-4 if name == "bdm" else 1e-7)


@pytest.mark.parametrize("name", ["loglik", "aic", "ebic", "bdeu", "qnml"])
def test_equivalent_graphs_tie_exactly(name):
    chains = [[("rain", "wet"), ("wet", "hose")], [("hose", "wet"), ("wet", "rain")]]
    assert len({jaxbn.score(BASE, chain, name) for chain in chains}) == 1


def test_the_regret_is_exact():
    assert regret.regrets_by_cells(5000)[2] == pytest.approx(4.4919, abs=5e-5)
    for cells in (1, 2, 7, 300, 600):
        expected = pytest.approx(oracles.regret(cells, 600), rel=1e-10, abs=1e-9)
        assert regret.regret(cells, 600) == expected
        assert regret.regrets_by_cells(600)[cells] == expected


def test_the_sparsity_prior_never_rewards_a_parent():
    frame = text_frame("wide").iloc[:, :7]
    costs = [
        jaxbn.score(frame, edges, "bic") - jaxbn.score(frame, edges, scores.BIC(sparsity=2))
        for edges in ([(parent, "v0") for parent in frame.columns[1:k]] for k in range(1, 8))
    ]
    assert costs == pytest.approx([2 * math.log(ways) for ways in (1, 6, 15, 20, 20, 20, 20)])


def test_bdm_also_charges_for_each_parent():
    free, default = (jaxbn.score(BASE, BASE_EDGES, scores.BDm(sparsity=w)) for w in (0, 1))
    unusual = len(BASE) - BASE.wet.value_counts().max()
    assert free - default == pytest.approx(math.log(3) + 1.5 + 2 + 2 * 10 / unusual)


@pytest.mark.parametrize("method", ["memetic", "tabu", QUICK], ids=["memetic", "tabu", "dm-gabn"])
def test_qnml_adds_no_parent_past_as_many_cells_as_rows(method):
    frame, required = text_frame("wide").iloc[:, :8], [(f"v{i}", "v0") for i in range(1, 6)]
    result = jaxbn.learn(frame, method, "qnml", required=required)
    parents = result.schema.adjacency(result.edges).sum(0)
    assert parents[0] == 5
    assert parents[1:].max() <= 3
    assert result.score == jaxbn.score(frame, result.edges, "qnml")


def test_qnml_refuses_a_start_with_more_cells_than_rows():
    with pytest.raises(jaxbn.InputError, match="'v0' has more cells than there are rows"):
        jaxbn.learn(text_frame("wide"), score="qnml", start=[(f"v{i}", "v0") for i in range(1, 6)])


def test_fnml_refuses_too_much_work(monkeypatch):
    monkeypatch.setattr(regret, "MOST_FNML_WORK", 100)
    with pytest.raises(jaxbn.InputError, match="too many states for fNML"):
        jaxbn.score(BASE, [], "fnml")


def own_bic(counts):
    cells, configurations = counts.cells.astype(float), counts.configurations.astype(float)
    fit = xlogy(cells, cells).sum(1) - xlogy(configurations, configurations).sum(1)
    return fit - jnp.log(cells.sum(1)) / 2 * counts.parent_states * (counts.child_states - 1)


@pytest.mark.parametrize("method", ["memetic", QUICK], ids=["memetic", "dm-gabn"])
def test_a_users_score_is_maximised(method, tmp_path):
    result = jaxbn.learn(BASE, method, own_bic)
    assert (set(result.edges), result.score_name) == (BASE_EDGES, "custom")
    assert result.score == pytest.approx(BASE_BIC) == result.bic
    result.save(tmp_path / "result.json")
    assert '"function": {"name": "own_bic"}' in (tmp_path / "result.json").read_text()


def two_parents_or_nothing(counts):
    """Nothing like a likelihood, and undefined for one parent."""
    return jnp.where(counts.parents == 1, jnp.nan, (counts.parents == 2).astype(float))


def test_a_users_score_need_not_follow_the_data():
    result = jaxbn.learn(BASE, score=two_parents_or_nothing)
    assert (result.score, len(result.edges)) == (2, 4)
    assert jaxbn.score(BASE, [("rain", "wet")], two_parents_or_nothing) == -math.inf


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: scores.BDeu(ess=0), "ess must be"),
        (lambda: scores.BIC(penalty_weight=math.inf), "penalty_weight must be"),
        (lambda: scores.BDm(sparsity=-1), "sparsity must be"),
        (lambda: jaxbn.score(BASE, [], scores.K2), "settings such as"),
        (lambda: jaxbn.score(BASE, [], lambda counts: counts.cells), "one number for each family"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(jaxbn.InputError, match=message):
        make()
