"""Networks that users build by hand."""

import subprocess
import sys

import numpy as np
import pytest

import jaxbn

STATES = {"rain": ["no", "yes"], "wet": ["dry", "damp", "soaked"]}
PARENTS = {"rain": [], "wet": ["rain"]}
TABLES = {"rain": [[0.8, 0.2]], "wet": [[1, 0, 0], [0, 0.5, 0.5]]}


@pytest.mark.parametrize("root", [[[0.8, 0.2]], [0.8, 0.2], np.array([0.8, 0.2])])
def test_a_networks_tables_may_be_lists(root):
    network = jaxbn.Network("garden", STATES, PARENTS, TABLES | {"rain": root})
    assert {node: table.tolist() for node, table in network.tables.items()} == TABLES
    rows = network.sample(200)
    assert ((rows.rain == "no") == (rows.wet == "dry")).all()


def test_a_table_may_have_an_axis_for_each_parent():
    table = np.random.default_rng(0).dirichlet([1, 1], (2, 3))
    network = jaxbn.Network(
        "garden",
        STATES | {"slip": [0, 1]},
        PARENTS | {"slip": ["rain", "wet"]},
        TABLES | {"slip": table.tolist()},
    )
    chances = network.to_pgmpy().get_cpds("slip")
    assert chances.get_value(slip=1, rain="yes", wet="dry") == table[1, 0, 1]


@pytest.mark.parametrize(
    ("part", "value", "message"),
    [
        ("tables", [[1, 0, 0], [0, 1]], "table of 'wet' must be equally long rows"),
        ("tables", {"no": [1, 0, 0]}, "table of 'wet' must be equally long rows"),
        ("tables", [[1, 0], [0, 1], [0, 0]], r"table of 'wet' does not fit.* need \(2, 3\)"),
        ("tables", [[2, -1, 0], [0, 1, 0]], "table of 'wet' has a probability that is negative"),
        (
            "tables",
            [[1, None, 0], [0, 1, 0]],
            "table of 'wet' has a probability that is .* missing",
        ),
        ("tables", [[1, 1, 0], [0, 1, 0]], "table of 'wet' does not add up"),
        ("tables", ..., "'wet' has an entry in `states`, but none in `tables`"),
        ("parents", ..., "'wet' has an entry in `states`, but none in `parents`"),
        ("states", ..., "'wet' has an entry in `parents`, but none in `states`"),
        ("parents", ["snow"], "'wet' has the parent 'snow', which is not a node"),
        ("parents", ["rain", "rain"], "parents of 'wet' have 'rain' more than once"),
        ("states", ["dry", "dry", "damp"], "states of 'wet' have 'dry' more than once"),
        ("states", [], "'wet'"),
    ],
)
def test_a_mistake_in_a_network_names_its_node(part, value, message):
    parts = {"states": STATES, "parents": PARENTS, "tables": TABLES}
    parts[part] = {"rain": parts[part]["rain"]} | ({} if value is ... else {"wet": value})
    with pytest.raises(jaxbn.InputError, match=message):
        jaxbn.Network("garden", **parts)


def test_a_networks_parts_are_dicts():
    with pytest.raises(jaxbn.InputError, match="tables must be a dict with an entry for each node"):
        jaxbn.Network("garden", STATES, PARENTS, list(TABLES.values()))


def test_a_table_cannot_be_replaced_without_effect():
    network = jaxbn.Network("garden", STATES, PARENTS, TABLES)
    with pytest.raises(TypeError):
        network.tables["rain"] = [[1, 0]]
    dry = jaxbn.Network("dry", STATES, PARENTS, network.tables | {"rain": [0, 1]})
    assert set(dry.sample(20).rain) == {STATES["rain"][1]}


def test_sampling_does_not_import_jax():
    code = (
        "import sys, jaxbn; jaxbn.load_network('asia').sample(5); assert 'jax' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
