"""Graphs, networks and estimators that users build by hand."""

import numpy as np
import pytest
from sklearn.base import clone

import jaxbn
from builders import text_frame

STATES = {"rain": ["no", "yes"], "wet": ["dry", "damp", "soaked"]}
PARENTS = {"rain": [], "wet": ["rain"]}
TABLES = {"rain": [[0.8, 0.2]], "wet": [[1, 0, 0], [0, 0.5, 0.5]]}


@pytest.mark.parametrize(
    ("nodes", "edges", "message"),
    [
        (["a", "b", "c"], ["a -> b", "b -> c", "c -> a"], "form a cycle"),
        (["a"], [("a", "a")], "cycle: a -> a"),
        (["a"], [("a", "b")], "arcs at 'b', but no such node"),
        (["a", "a"], [], "nodes have 'a' more than once"),
        (["a", "b"], [("a", "b"), ["a", "b"]], r"arcs have \('a', 'b'\) more than once"),
        (["a", "b"], [("a", "b", "a")], "an arc must be"),
        (["a", "b"], None, "an arc must be"),
        ([["a"]], [], "must be names"),
    ],
)
def test_a_graph_refuses_what_is_no_dag(nodes, edges, message):
    with pytest.raises(jaxbn.InputError, match=message):
        jaxbn.Graph(nodes, edges)


def test_two_dags_are_drawn_together_though_they_form_a_cycle():
    figure = jaxbn.plot(["a -> b", "b -> c"], truth=["c -> a"])
    assert len(figure.axes[0].collections[0].get_paths()) == 3


def test_a_graph_has_lists_of_its_own():
    nodes = ["a", "b", "c"]
    graph = jaxbn.Graph(nodes, iter([["a", "b"], "b -> c"]))
    nodes.clear()
    assert (graph.nodes, graph.edges) == (["a", "b", "c"], [("a", "b"), ("b", "c")])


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
        ("tables", [[2, -1, 0], [0, 1, 0]], "table of 'wet' has a chance that is negative"),
        ("tables", [[1, None, 0], [0, 1, 0]], "table of 'wet' has a chance that is .* missing"),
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
    with pytest.raises(jaxbn.InputError, match="tables must be a dict by node, not this list"):
        jaxbn.Network("garden", STATES, PARENTS, list(TABLES.values()))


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
