"""The likelihood of new rows."""

import jax
import numpy as np
import pandas as pd
import pytest

import jaxbn
from builders import (
    INPUTS,
    ignore_notices,
)
from jaxbn.models import flat_tables

ASIA = jaxbn.load_network("asia")
DATA = ASIA.sample(900)


def test_the_likelihood_of_new_rows():
    result, new = jaxbn.learn(DATA), ASIA.sample(5, seed=1).set_axis(list("abcde"))
    model = result.to_pgmpy()
    expected = [np.log(model.get_state_probability(row)) for row in new.to_dict("records")]
    pd.testing.assert_series_equal(
        result.log_likelihood(new, per_row=True),
        pd.Series(expected, new.index, name="log_likelihood"),
    )
    unsmoothed = jaxbn.log_likelihood(result.network(prior_rows=0), DATA)
    assert unsmoothed == pytest.approx(jaxbn.score(DATA, result, "loglik"))
    impossible = new.assign(lung="yes", either="no")
    assert jaxbn.log_likelihood(ASIA, impossible) == -np.inf < result.log_likelihood(impossible)
    for data, options, message in (
        (new.drop(columns="tub"), {}, "no column 'tub'"),
        (new.assign(tub=None), {}, "missing in 'tub'"),
        (new.assign(tub="maybe"), {}, "'tub' holds 'maybe'"),
        (new, {"weights": "n"}, "unknown option for new rows: 'weights'"),
    ):
        with pytest.raises(jaxbn.InputError, match=message):
            result.log_likelihood(data, **options)


@ignore_notices
def test_rows_that_are_already_cut_can_be_scored():
    frame = pd.read_csv(INPUTS / "continuous_column.csv")
    result = jaxbn.learn(frame)
    assert result.log_likelihood(result.transform(frame)) == result.log_likelihood(frame)
    assert jaxbn.score(result.transform(frame), result) == result.bic


@ignore_notices
def test_a_results_network_reads_rows_as_the_result_does():
    frame = pd.read_csv(INPUTS / "continuous_column.csv")
    result = jaxbn.learn(frame)
    assert result.network().schema is result.schema
    assert jaxbn.log_likelihood(result.network(), frame) == result.log_likelihood(frame)
    from_ranges = jaxbn.fit(result.transform(frame), result.edges)
    assert jaxbn.log_likelihood(from_ranges, frame) == result.log_likelihood(frame)


@ignore_notices
def test_a_constant_column_is_not_read():
    network = jaxbn.fit(DATA.assign(site="here"), ASIA)
    assert jaxbn.log_likelihood(network, DATA.assign(site="there")) == jaxbn.log_likelihood(
        network, DATA
    )


def test_the_likelihood_is_computed_on_the_chosen_device(monkeypatch):
    seen, kernel = [], flat_tables.row_log_likelihoods

    def noting_device(*arguments):
        seen.append(jax.default_device.value)
        return kernel(*arguments)

    monkeypatch.setattr(flat_tables, "row_log_likelihoods", noting_device)
    jaxbn.log_likelihood(ASIA, DATA, device="cpu")
    assert seen == jax.local_devices(backend="cpu")[:1]
    with pytest.raises(jaxbn.InputError, match="unknown device"):
        jaxbn.learn(DATA).log_likelihood(DATA, device="tpu")
