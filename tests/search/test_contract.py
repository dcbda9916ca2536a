"""What every method promises."""

import dataclasses
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxbn
import oracles
from builders import (
    BASE_BIC,
    BASE_EDGES,
    NODES,
    POP,
    completed_table,
    frame_of,
    random_dags,
    random_table,
    rngs,
    text_frame,
)
from jaxbn import api
from jaxbn._runtime import clock
from jaxbn.data.table import Table
from jaxbn.search.evolutionary.evolution import Evolution
from jaxbn.search.registry import METHODS

BASE = text_frame("base")
ASIA = jaxbn.load_network("asia").sample(900)

pytestmark = pytest.mark.parametrize("name", METHODS)


def short(name, generations):
    """Searches that would go on are cut to so many generations."""
    kind = METHODS[name]
    if issubclass(kind, Evolution):
        moves = {"moves": 10} if name == "sa" else {}
        return kind(population=POP, generations=generations, **moves)
    if name == "exact":
        return kind(search=short("memetic", generations))
    ends_by_itself = name in ("tabu", "mmhc", "inter-iamb", "saiyanh")
    has_limit = "generations" in {setting.name for setting in dataclasses.fields(kind)}
    return kind(generations=generations) if has_limit and not ends_by_itself else kind()


@settings(max_examples=12)
@given(rngs, st.integers(1, 4))
def test_every_graph_is_a_dag_within_the_constraints_with_its_true_score(name, rng, cap):
    table, required = random_table(rng, most_states=3), random_dags(rng, 0.15, 1)[0]
    required &= required.cumsum(0) <= cap
    forbidden = (rng.random((NODES, NODES)) < 0.3) & ~required
    options = {"required": table.edges(required), "forbidden": table.edges(forbidden)}
    if name == "inter-iamb":
        with pytest.raises(jaxbn.InputError, match="takes no max_parents"):
            jaxbn.learn(frame_of(table), name, max_parents=cap)
        cap = None

    def check(generation):
        graphs = np.concatenate([generation.population, table.adjacency(generation.edges)[None]])
        assert graphs[:, required].all()
        assert not graphs[:, forbidden].any()
        assert graphs.sum(1).max() <= (cap or NODES)
        assert all(map(oracles.is_dag, graphs[-8:]))

    method = short(name, 6)
    result = jaxbn.learn(frame_of(table), method, "bic", max_parents=cap, callback=check, **options)
    assert result.score == pytest.approx(oracles.bic(table, table.adjacency(result.edges)))
    assert result.score == jaxbn.score(frame_of(table), result.edges)


def test_a_seed_gives_one_result(name):
    first, again = (jaxbn.learn(ASIA, short(name, 5), "bic", seed=3) for _ in range(2))
    assert (first.edges, first.score) == (again.edges, again.score)
    assert first.history.drop(columns="seconds").equals(again.history.drop(columns="seconds"))


def test_the_time_limit_ends_the_run(name, monkeypatch):
    monkeypatch.setattr(clock, "GRACE_SECONDS", 0)
    required = [("asia", "tub")]
    result = jaxbn.learn(ASIA, short(name, 10**9), "bic", time_limit=0, required=required)
    assert (result.stop_reason, len(result.history)) == ("time_limit", 1)
    assert ("asia", "tub") in result.edges
    assert result.score == jaxbn.score(ASIA, result.edges)


@pytest.mark.filterwarnings("ignore:.*structural EM")
def test_the_time_limit_ends_em_and_a_replicate_that_would_never_end(name, monkeypatch):
    """The clock runs out as the first replicate begins."""
    gaps, draw, clocks = ASIA.mask(np.eye(*ASIA.shape, dtype=bool)), Table.subsample, []

    def subsample(*arguments, **options):
        clocks[0].limit = -1.0
        return draw(*arguments, **options)

    monkeypatch.setattr(Table, "subsample", subsample)
    monkeypatch.setattr(api, "Clock", lambda _: clocks.append(clock.Clock(None)) or clocks[0])
    with pytest.warns(jaxbn.JaxbnWarning) as notices:
        result = jaxbn.learn(
            gaps,
            short(name, 10**9),
            "bic",
            time_limit=10**6,
            bootstrap=50,
            callback=lambda _: True,
        )
    assert "the bootstrap was cut short after 0 of 50" in str(notices[-1].message)
    assert result.confidence is None


def test_a_start_is_improved_or_refused(name):
    method, start = short(name, 6), [*BASE_EDGES, ("coin", "wet")]
    if "start" not in method.refuses:
        assert set(jaxbn.learn(BASE, method, "bic", start=start).edges) == BASE_EDGES
    else:
        with pytest.raises(jaxbn.InputError, match="takes no start"):
            jaxbn.learn(BASE, method, start=start)


def test_columns_in_causal_order_give_no_advantage(name):
    """A chain, and a pair beside it, can point either way at the same score."""
    chain, pair = [], []
    for seed in range(80):
        steps = np.random.default_rng(seed).random((400, 8)) < [0.5, *[0.15] * 5, 0.5, 0.15]
        table = np.logical_xor.accumulate(steps, 1)
        edges = jaxbn.learn(table, short(name, 1), "bic", seed).edges
        chain += [u < v for u, v in edges if max(u, v) < 6]
        pair += [u < v for u, v in edges if min(u, v) == 6]
    assert len(pair) > 20
    assert np.mean(chain) == pytest.approx(0.5, abs=0.12)
    assert np.mean(pair) == pytest.approx(0.5, abs=0.2)


@pytest.mark.parametrize(
    ("table", "bic", "arcs"),
    [
        ("one_column", -52.637496, 0),
        ("identical_columns", -36.948086, 2),
        ("independent", -127.017921, 0),
    ],
)
def test_degenerate_tables(name, table, bic, arcs):
    frame = text_frame(table)
    result = jaxbn.learn(frame, short(name, 20), "bic")
    if name == "saiyanh":  # always connected
        assert len(result.edges) == frame.shape[1] - 1
    elif name in ("mmhc", "inter-iamb") and arcs:  # each copy explains the others away
        assert 1 <= len(result.edges) <= arcs
    else:
        assert (result.score, len(result.edges)) == (pytest.approx(bic, abs=1e-6), arcs)


def test_constants_and_identifiers_stay_alone(name):
    frame = pd.concat([BASE, pd.DataFrame({"id": range(len(BASE)), "site": "x"})], axis=1)
    with pytest.warns(jaxbn.JaxbnWarning, match="'id'"):
        result = jaxbn.learn(frame, short(name, 20), "bic")
    assert {"wet"} < {node for edge in result.edges for node in edge} <= set(BASE)
    if name not in ("saiyanh", "inter-iamb"):
        assert jaxbn.score(BASE, result.edges) == pytest.approx(BASE_BIC)


def test_a_result_records_every_setting(name, tmp_path):
    jaxbn.learn(BASE, method := short(name, 1), "bic").save(tmp_path / "result.json")
    saved = json.loads((tmp_path / "result.json").read_text())
    assert saved["method"] == name
    assert saved["settings"].keys() == dataclasses.asdict(method).keys()


@pytest.mark.filterwarnings("ignore:.*structural EM")
@pytest.mark.parametrize("kind", ["counts", "sampling"])
def test_knowledge_gaps_weights_and_interventions_are_obeyed_or_refused(name, kind):
    rng = np.random.default_rng(0)
    frame = ASIA[:300].mask(rng.random((300, NODES)) < 0.03)
    reading = {
        "weights": rng.integers(3, size=300),
        "weight_kind": kind,
        "interventions": {"lung": rng.random(300) < 0.3},
    }
    known = {"tiers": [["dysp", "xray"], ["either", "bronc"]], "parent_caps": {"either": 1}}
    learner = jaxbn.StructureLearner(
        "bic-d", expert_knowledge=known, method=short(name, 6), table_options=reading
    )
    if name == "inter-iamb":
        for refused in (known, reading):
            with pytest.raises(jaxbn.InputError, match=f"takes no {[*refused][-1]}"):
                jaxbn.learn(frame, name, **refused)
            refused.popitem()
    result = learner.fit(frame).result_
    assert not {(u, v) for u in ("either", "bronc") for v in ("dysp", "xray")} & {*result.edges}
    assert name == "inter-iamb" or sum(child == "either" for _, child in result.edges) <= 1
    assert result.edges
    assert result.score == jaxbn.score(frame, result.edges, **reading)
    assert result.score == pytest.approx(
        oracles.bic(completed_table(frame, **reading), result.schema.adjacency(result.edges))
    )


def test_a_result_says_what_its_arcs_and_runners_up_are_worth(name):
    result = jaxbn.learn(ASIA, short(name, 6), "bic", forbidden=[("smoke", "lung")], bootstrap=2)
    for arc, loss in zip(result.edges[:2], result.arcs.score_loss, strict=False):
        assert result.score - loss == jaxbn.score(ASIA, set(result.edges) - {arc})
    graphs = [result, *result.alternatives]
    assert [other.score for other in graphs] == sorted(
        (other.score for other in graphs), reverse=True
    )
    assert result.alternatives or name in ("inter-iamb", "saiyanh")
    for other in result.alternatives:
        assert other.score == jaxbn.score(ASIA, other.edges)
        assert ("smoke", "lung") not in other.edges
    marks = (
        {frozenset(arc) if arc in own.undirected else arc for arc in own.edges} for own in graphs
    )
    assert len(set(map(frozenset, marks))) == len(graphs)
    assert result.confidence.of("smoke", "lung")["direction"] in (0, 0.5)
    assert result.confidence.pairs.strength.isin([0.5, 1]).all()
