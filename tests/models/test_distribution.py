"""A kind of node that jaxbn does not have, written against the interface alone."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import jaxbn
from jaxbn.data.table import Table
from jaxbn.models.distribution import Distribution
from jaxbn.models.probability_table import ProbabilityTable


class LinearGaussian(Distribution):
    """A parent with states enters as the number that its state is."""

    def __init__(self, node, parents, coefficients, deviation):
        self.node, self.parents = node, parents
        self.coefficients, self.deviation = np.array(coefficients), deviation

    @classmethod
    def fit(cls, table, families):
        numbers = [
            np.take(own, codes) for own, codes in zip(table.labels, table.codes, strict=True)
        ]
        fitted = []
        for *parents, child in families:
            design = np.column_stack([np.ones(table.rows), *(numbers[own] for own in parents)])
            coefficients, (squares,), *_ = np.linalg.lstsq(design, numbers[child])
            names = [table.names[own] for own in parents]
            fitted.append(
                cls(table.names[child], names, coefficients, (squares / table.rows) ** 0.5)
            )
        return fitted

    def log_probability(self, values):
        return norm.logpdf(values[self.node], self._mean(values), self.deviation)

    def sample(self, values, rows, rng):
        return rng.normal(self._mean(values), self.deviation, rows)

    def _mean(self, values):
        intercept, *slopes = self.coefficients
        parents = (np.asarray(values[parent], float) for parent in self.parents)
        return intercept + sum(map(np.multiply, slopes, parents))


# Children come first, so that the network has to find the order in which to sample.
TRUTH = jaxbn.Network.from_distributions(
    "trial",
    [
        LinearGaussian("response", ["treated", "age"], [1, 3, -0.5], 0.5),
        LinearGaussian("age", [], [40], 10),
        ProbabilityTable("treated", [0, 1], {}, [0.7, 0.3]),
    ],
)
DATA = TRUTH.sample(5000, shuffle=False)


def test_a_mixed_network_is_sampled():
    assert TRUTH.edges == [("treated", "response"), ("age", "response")]
    assert TRUTH.states == {"treated": [0, 1]}
    assert DATA.dtypes.astype(str).tolist() == ["float64", "float64", "category"]
    noise = DATA.response - (1 + 3 * DATA.treated.astype(float) - 0.5 * DATA.age)
    assert (noise.mean(), noise.std()) == pytest.approx((0, 0.5), abs=0.03)
    assert TRUTH.sample(5000)[TRUTH.nodes].equals(DATA)


def test_a_mixed_network_is_fitted(x64):
    labels, codes = zip(
        *(np.unique(DATA[node].to_numpy(), return_inverse=True) for node in DATA), strict=True
    )
    table = Table(list(DATA), [own.tolist() for own in labels], np.stack(codes))
    fitted = [*LinearGaussian.fit(table, [[2, 1, 0], [1]]), *ProbabilityTable.fit(table, [[2]])]
    network = jaxbn.Network.from_distributions("fitted", fitted)
    response, treated = (network.distributions[node] for node in ("response", "treated"))
    assert response.coefficients == pytest.approx([1, 3, -0.5], abs=0.1)
    assert treated.probabilities[0] == pytest.approx([0.7, 0.3], abs=0.02)
    assert 0 < jaxbn.log_likelihood(network, DATA) - jaxbn.log_likelihood(TRUTH, DATA) < 15


def test_a_mixed_network_is_scored():
    rows = pd.DataFrame({"treated": [1, 0], "age": [30, 40], "response": [-11, -18]}, ["a", "b"])
    expected = np.log([0.3, 0.7]) + norm.logpdf([30, 40], 40, 10) + norm.logpdf([0, 1], 0, 0.5)
    pd.testing.assert_series_equal(
        jaxbn.log_likelihood(TRUTH, rows, per_row=True),
        pd.Series(expected, rows.index, name="log_likelihood"),
    )
    for data, message in (
        (rows.drop(columns="age"), "no column 'age'"),
        (rows.assign(age=[30, None]), "missing in 'age'"),
        (rows.to_numpy(), "pass a pandas DataFrame"),
    ):
        with pytest.raises(jaxbn.InputError, match=message):
            jaxbn.log_likelihood(TRUTH, data)


def test_a_network_needs_no_discrete_node():
    network = jaxbn.Network.from_distributions("ages", [TRUTH.distributions["age"]])
    rows = network.sample(10)
    assert jaxbn.log_likelihood(network, rows) == pytest.approx(norm.logpdf(rows, 40, 10).sum())


@pytest.mark.parametrize("ending", ["bif", "xmlbif", "net", "xdsl"])
def test_what_needs_tables_refuses_other_distributions(tmp_path, ending):
    path = tmp_path / f"trial.{ending}"
    for use in (lambda: TRUTH.tables, TRUTH.to_pgmpy, lambda: jaxbn.save(TRUTH, path)):
        with pytest.raises(jaxbn.InputError, match=r"needs a probability table.*'response', 'age'"):
            use()
    assert not path.exists()


def test_the_graph_is_saved_whatever_the_distributions(tmp_path):
    jaxbn.save(TRUTH, tmp_path / "trial.dot")
    assert set(jaxbn.load(tmp_path / "trial.dot").edges) == set(TRUTH.edges)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [(["age", "age"], "'age' more than once"), (["response", "age"], "the parent 'treated'")],
)
def test_each_node_has_one_distribution(nodes, message):
    with pytest.raises(jaxbn.InputError, match=message):
        jaxbn.Network.from_distributions("trial", map(TRUTH.distributions.get, nodes))
