"""What a result tells, and what can be made of it."""

import dataclasses
import json

import numpy as np
import pandas as pd
import pytest
from pgmpy.models import DiscreteBayesianNetwork

import jaxbn
from builders import (
    BASE_EDGES,
    QUICK,
    text_frame,
)
from jaxbn import DMGABN
from jaxbn import operators as op
from jaxbn.data.inspection import DataRecord
from jaxbn.graphs.knowledge import Knowledge
from jaxbn.result import RunOptions

BASE = text_frame("base")
ASIA = jaxbn.load_network("asia").sample(900)


def test_fitted_tables_equal_pgmpys():

    result = jaxbn.learn(BASE, QUICK)
    theirs = DiscreteBayesianNetwork(result.edges).fit(BASE.astype(object))
    for node in theirs.nodes:
        assert result.to_pgmpy(prior_rows=0).get_cpds(node) == theirs.get_cpds(node)
    counts = BASE.rain.value_counts().sort_index().to_numpy()
    np.testing.assert_allclose(result.to_pgmpy().get_cpds("rain").values, (counts + 0.5) / 81)


def test_a_table_too_large_to_fit_is_refused():
    frame = text_frame("wide").iloc[:, :32]
    required = [(parent, "v0") for parent in frame.columns[1:]]
    result = jaxbn.learn(frame, QUICK, required=required, max_parents=31, time_limit=0)
    with pytest.raises(jaxbn.InputError, match="'v0' would have 4,294,967,296 cells"):
        result.to_pgmpy()


def test_a_saved_result_repeats_its_run(tmp_path):
    options = {"max_parents": np.int64(2), "forbidden": [("smoke", "lung")]}
    jaxbn.learn(ASIA, QUICK, seed=np.int64(3), **options).save(tmp_path / "result.json")
    saved = json.loads((tmp_path / "result.json").read_text())
    rebuilt = {
        role: getattr(op, value.pop("name"))(**value) if isinstance(value, dict) else value
        for role, value in saved["settings"].items()
    }
    again = jaxbn.learn(
        ASIA, DMGABN(**rebuilt), saved["score_name"], saved["seed"], **saved["options"]
    )
    assert (saved["edges"], saved["score"]) == ([list(edge) for edge in again.edges], again.score)
    assert saved["data"]["sha256"] == again.data["sha256"]
    assert pd.DataFrame(saved["history"]).mean_score.equals(again.history.mean_score)


def test_samples_follow_the_fitted_network():
    result = jaxbn.learn(ASIA)
    rows = result.sample(20_000, seed=1)
    assert list(rows) == list(ASIA)
    for columns in (["smoke", "bronc"], ["dysp", "either"]):
        shares = [frame[columns].value_counts(normalize=True) for frame in (rows, ASIA)]
        assert (shares[0] - shares[1]).abs().max() < 0.02


def test_the_runner_up_to_a_collider_is_the_chain():
    result = jaxbn.learn(text_frame("base"), score="bic")
    assert set(result.edges) == BASE_EDGES
    assert result.alternatives[0].score == pytest.approx(-210.112664)


@pytest.mark.parametrize(
    "options",
    [
        {"max_parents": np.int64(2), "tiers": [["smoke"], ["lung"]], "bootstrap": 3, "seed": 4},
        {"method": jaxbn.MIGA(population=40, generations=2, selection=op.Tournament(3))},
        {
            "method": jaxbn.CGASA(
                population=40, generations=2, schedule=op.Schedule.of("constant_schedule", 2)
            )
        },
        {"score": jaxbn.scores.BDeu(ess=4), "drop": "asia", "states": {"tub": ["yes", "no", "?"]}},
    ],
)
def test_a_results_code_repeats_its_run(options):
    result, names = jaxbn.learn(ASIA, **options), {"data": ASIA}
    exec(result.code, names)
    ours, theirs = result.record(), names["result"].record()
    assert {name for name in ours if ours[name] != theirs[name]} == {"seconds", "history"}


def test_the_dicts_of_a_result_have_the_keys_that_their_types_declare():
    result = jaxbn.learn(BASE, QUICK)
    assert result.options.keys() == RunOptions.__annotations__.keys()
    assert result.options.keys() >= {own.name for own in dataclasses.fields(Knowledge)}
    assert result.data.keys() == DataRecord.__annotations__.keys() - {"effective_rows"}
