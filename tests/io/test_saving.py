"""Results, networks and graphs out, and back in."""

import csv
import gzip
import re
import shutil
import subprocess
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pyagrum
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pgmpy.readwrite import BIFReader

import jaxbn
from builders import INPUTS, SHARED, ignore_notices, text_frame, written
from jaxbn import Graph, Network
from jaxbn.graphs.graph import by_text
from jaxbn.plots import figures
from jaxbn.search import loop

GRAPHS, NETWORKS = ["dot", "graphml", "csv", "txt"], ["bif", "xmlbif", "net", "xdsl"]
ODD_NAMES = ["<script>", 'a"b', "$x$", "=1+1", "温度"]
ASIA = jaxbn.load_network("asia")


def assert_same(back, source):
    source = (
        source.network() if hasattr(source, "network") and isinstance(back, Network) else source
    )
    assert (set(back.nodes), set(back.edges)) == (set(source.nodes), set(source.edges))
    for node in source.nodes if isinstance(back, Network) else ():
        assert (back.states[node], back.parents[node]) == (
            source.states[node],
            source.parents[node],
        )
        np.testing.assert_array_equal(back.tables[node], source.tables[node])


@pytest.fixture(scope="module")
def rich():
    """With ranges, a state for missing cells, a constant and a node without arcs."""
    frame = pd.read_csv(INPUTS / "continuous_column.csv").assign(site="a")
    frame["litres"] = (frame.litres - 5) * np.where(frame.litres > 6, 1e17, 1e-7)
    frame.loc[:9, "rain"] = None
    with pytest.warns(jaxbn.JaxbnWarning, match="measurements"):
        return jaxbn.learn(frame, missing="state", bootstrap=5), frame


@pytest.mark.parametrize("ending", GRAPHS + NETWORKS)
def test_an_export_loads_back_unchanged(tmp_path, rich, ending):
    result, frame = rich
    result.save(path := tmp_path / f"net.{ending.upper()}")
    assert_same(back := jaxbn.load(path), result)
    windows = gzip.compress(path.read_bytes().replace(b"\r", b"").replace(b"\n", b"\r\n"))
    assert_same(jaxbn.load(written(tmp_path, windows, f"net.{ending}.gz")), result)
    if ending in NETWORKS:
        assert jaxbn.log_likelihood(back, frame) == pytest.approx(result.log_likelihood(frame))


def test_json_loads_back_whole(tmp_path, rich):
    result, frame = rich
    result.save(tmp_path / "a.json")
    back = jaxbn.load(tmp_path / "a.json")
    for name in vars(result).keys() - {"history", "counts", "schema"}:
        assert getattr(back, name) == getattr(result, name), name
    assert back.history.equals(result.history)
    assert back.arcs.equals(result.arcs)
    assert back.transform(frame).equals(result.transform(frame))
    assert back.confidence.consensus(0.1) == result.confidence.consensus(0.1)
    assert_same(back.network(7), result.network(7))
    back.save(tmp_path / "b.json")
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()


def test_names_and_labels_that_are_not_text(tmp_path):
    numbers = pd.read_csv(INPUTS / "float_codes.csv").set_axis([3, 2.5, ("a", 1), "b"], axis=1)
    numbers["b"] = pd.cut(np.arange(80) % 4, 2)
    numbers[2.5] = numbers[2.5].replace(2, np.inf)
    result = jaxbn.learn(numbers, required=[(3, ("a", 1))])
    for ending in ("json", "dot", "xmlbif"):
        result.save(path := tmp_path / f"a.{ending}")
        assert jaxbn.score(numbers, path) == result.bic
    back = jaxbn.load(tmp_path / "a.json")
    assert (back.nodes, back.log_likelihood(numbers)) == (
        result.nodes,
        result.log_likelihood(numbers),
    )


PIECES = [
    *ODD_NAMES,
    *"\\'\"&<>[]|:,;(){}%#@- \t\n\r\xa0",
    "a", "A", "é", "1", "//", "/*", "->", "\\n", "&lt;",
    "table", "default", "variable", "probability", "type", "property", "node",
    "_missing_", "_from_1_to_2", "_number_1", "_never_", "1.5", "(1, 2]", "Graph Nodes", "[1] ",
]  # fmt: skip
texts = st.lists(st.sampled_from(PIECES), max_size=3).map("".join)


@pytest.mark.parametrize("ending", GRAPHS + NETWORKS)
@settings(max_examples=40)
@given(text=texts, place=st.integers(0, 5))
@ignore_notices
def test_any_text_loads_back_or_is_refused_by_name(tmp_path, ending, text, place):
    words = ["first", "second", "alone", "no", "yes", "only"]
    words[place] = text
    parent, child, alone, *labels, only = words
    assume(not re.fullmatch(r"\s*-?[\d.]+\s*", only))  # states that are all numbers load as numbers
    states = {parent: labels, child: labels, alone: [only]}
    tables = {parent: np.array([[0.25, 0.75]]), child: np.eye(2), alone: np.ones((1, 1))}
    network = Network("n", states, {parent: [], child: [parent], alone: []}, tables)
    refusal = None
    try:
        jaxbn.save(network, path := tmp_path / f"net.{ending}")
    except jaxbn.InputError as error:
        refusal = str(error)
    if refusal:
        assert repr(text) in refusal
    else:
        assert_same(jaxbn.load(path), network)


@pytest.fixture(scope="module")
def odd():
    frame = text_frame("base").assign(again=lambda frame: frame.wet).set_axis(ODD_NAMES, axis=1)
    return jaxbn.learn(frame.replace({"yes": "<b>", "on": "=A1"}))


@pytest.mark.parametrize("ending", [*GRAPHS, "xmlbif", "xdsl", "json"])
def test_odd_names_stay_text(tmp_path, odd, ending):
    odd.save(path := tmp_path / f"net.{ending}")
    assert_same(jaxbn.load(path), odd)
    assert "温度" in path.read_text(encoding="utf-8")
    if ending == "csv":
        cells = [
            cell for row in csv.reader(path.read_text("utf-8-sig").splitlines()) for cell in row
        ]
        assert "'=1+1" in cells
        assert not any(cell.startswith("=") for cell in cells)


def svg_texts(content):
    return {element.text for element in ElementTree.fromstring(content).iterfind(".//{*}text")}


def test_odd_names_stay_text_in_pictures(tmp_path, odd):
    from pygraphviz import AGraph

    odd.save(tmp_path / "net.svg")
    assert svg_texts((tmp_path / "net.svg").read_bytes()) >= set(ODD_NAMES)
    names = [*ODD_NAMES, "a\\nb", "&lt;"]
    jaxbn.save(Graph(names, []), tmp_path / "net.dot")
    assert svg_texts(AGraph(tmp_path / "net.dot").draw(format="svg", prog="dot")) == set(names)
    assert "<script>" not in odd._repr_html_()


def test_what_cannot_be_written_is_refused_before_the_search(tmp_path, monkeypatch):
    monkeypatch.delattr(loop, "_generations")
    monkeypatch.setattr(figures, "_letters_in", lambda _: set(range(128)))
    for table, name, message in (
        ("bif_breaking_names", "a.bif", "BIF cannot hold the name"),
        ("bif_breaking_names", "a.txt", "model string cannot hold the name"),
        ("non_ascii_names", "a.png", "can draw '降雨'"),
        ("bif_breaking_names", "a.net", "Hugin NET cannot hold the"),
        ("base", "absent/a.json", "no folder"),
    ):
        with pytest.raises(jaxbn.InputError, match=message):
            jaxbn.learn(INPUTS / f"{table}.csv", for_files=tmp_path / name)
    assert list(tmp_path.iterdir()) == []


def test_states_that_pgmpy_would_merge_stay_apart(tmp_path):
    result = jaxbn.learn(INPUTS / "bif_breaking_names.csv")
    result.save(tmp_path / "a.xmlbif")
    assert_same(jaxbn.load(tmp_path / "a.xmlbif"), result)


def test_bif_that_only_pgmpy_is_sure_to_read_gets_a_notice(tmp_path):
    result = jaxbn.learn(text_frame("base").replace({"yes": "<140"}))
    with pytest.warns(jaxbn.JaxbnWarning, match="pgmpy reads '<140'"):
        result.save(tmp_path / "a.bif")


def test_our_bif_has_the_same_tables_in_pgmpy(tmp_path):
    result = jaxbn.learn(ASIA.sample(900))
    result.save(tmp_path / "a.bif")
    theirs = BIFReader(tmp_path / "a.bif").get_model()
    assert all(cpd == theirs.get_cpds(cpd.variable) for cpd in result.to_pgmpy().cpds)


def spelt_tables(result, folder):
    result.save(folder / "a.bif")
    reader = BIFReader(folder / "a.bif")
    return {
        node: (reader.variable_parents[node], own) for node, own in result.network().tables.items()
    }


@pytest.mark.parametrize("ending", ["bif", "net", "bifxml"])
def test_a_result_has_the_same_tables_in_pyagrum(tmp_path, rich, ending):
    rich[0].save(path := tmp_path / f"a.{ending}")
    theirs, network = pyagrum.loadBN(str(path)), rich[0].network()
    for node, table in network.tables.items():
        found = theirs.cpt(node).reorganize([node, *network.parents[node][::-1]]).toarray()
        np.testing.assert_allclose(found[..., : table.shape[1]].ravel(), table.ravel(), rtol=1e-6)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with bnlearn")
def test_our_bif_and_model_string_load_in_bnlearn(tmp_path):
    result = jaxbn.learn(jaxbn.load_network("sachs").sample(900))
    expected = spelt_tables(result, tmp_path)
    script = (
        "library(bnlearn); fit <- read.bif('a.bif');"
        f"stopifnot(isTRUE(all.equal(bn.net(fit), model2network('{result.model_string()}'))));"
        "for (n in fit) { axes <- c(1, rev(seq_along(n$parents) + 1));"
        "cat(n$node, format(aperm(n$prob, axes), digits = 17), '\\n') }"
    )
    done = subprocess.run(
        ["Rscript", "-e", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    found = {node: list(map(float, own)) for node, *own in map(str.split, done.stdout.splitlines())}
    assert found == {
        node: pytest.approx(table.ravel().tolist()) for node, (_, table) in expected.items()
    }


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared material beside the checkout")
def test_a_published_bif_loads():
    assert_same(jaxbn.load(SHARED / "networks" / "alarm.bif.gz"), jaxbn.load_network("alarm"))


def test_networkx_gets_every_node_and_fact(rich):
    graph = rich[0].to_networkx()
    assert by_text(graph).nodes == rich[0].nodes
    assert nx.to_pandas_edgelist(graph, "parent", "child")[rich[0].arcs.columns].equals(
        rich[0].arcs
    )
