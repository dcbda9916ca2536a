"""Networks in BIF, Hugin's NET and GeNIe's XDSL, to and from other tools."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyagrum
import pytest
from hypothesis import example, given, reject, settings
from hypothesis import strategies as st
from pgmpy.readwrite import BIFReader, XDSLReader

import jaxbn
from builders import INPUTS, written
from jaxbn import Network
from jaxbn.cli.main import main
from jaxbn.errors import noting_warnings

ENDINGS = ["bif", "net", "xdsl"]
OWN_LABELS = [
    "", "any_value", "11.0", "0.5", "-0.5", "-1", "007", "1e-05", "1e+17", "1E5", ".5", "inf",
    "-inf", "(2.5, 6.3]", "(-2.5, 6.3]", "(-inf, 1e+17]", "(-inf, 1e17]", "(1e-07, inf]", "(1, 2]",
    "(2021-03-01, 2021-06-15]", "(-inf, 2021-03-01 06:00:00]", "(2021-06-15T06:30+01:00, inf]",
]  # fmt: skip


def network_of(states, parents):
    rng, parents = np.random.default_rng(0), {node: parents.get(node, []) for node in states}
    rows = {node: int(np.prod([len(states[name]) for name in parents[node]])) for node in states}
    tables = {node: rng.dirichlet(np.ones(len(states[node])), rows[node]) for node in states}
    return Network("n", states, parents, tables)


def contents(network):
    return {
        node: (network.states[node], network.parents[node], network.tables[node].tolist())
        for node in network.nodes
    }


def table_in(theirs, node, parents):
    """With the node's own state on the last axis."""
    return theirs.cpt(node).reorganize([node, *parents[::-1]]).toarray()


def test_ordinary_networks():
    assert contents(jaxbn.load(INPUTS / "ordinary" / "hugin.net")) == {
        "frost": (["yes", "no"], [], [[0.2, 0.8]]),
        "slip": (["yes", "no"], ["frost"], [[0.6, 0.4], [0.05, 0.95]]),
    }
    for name in ("default_row.bif", "one_line.bif"):
        assert contents(jaxbn.load(INPUTS / "ordinary" / name)) == {
            "a": (["y", "n"], [], [[0.3, 0.7]]),
            "b": (["y", "n"], ["a"], [[0.1, 0.9], [0.6, 0.4]]),
        }


GRASS = {
    "rain": (["no", "a lot"], [], [[0.8, 0.2]]),
    "hose": ([0, 1], [], [[0.5, 0.5]]),
    "wet": (["no", "yes"], ["rain", "hose"], [[1, 0], [0.3, 0.7], [0.2, 0.8], [0.3, 0.7]]),
}
GRASS_BIF = """// a lawn; with } in a comment
network "the lawn" { property source = http://example.org/lawn ; }
variable rain { type discrete[2] {no, a lot}; property position = (1, 2) ; }
/* variable gone { type discrete [ 2 ] { a, b }; } */
variable "hose" { property "note = on; {off}" ; type discrete [ 2 ] { "0" "1" }; }
probability ( rain ) { table 0.8 0.2 ; }
probability ( "hose" ) { default .5, 5e-1; }
%s
variable wet { type discrete [ 2 ] { no yes }; }
"""
GRASS_NET = """% a lawn; with } in a comment
net { node_size = (80 40); HR_Desc = "a \\"lawn\\"; 100% { green"; }
discrete node rain { label = "Did it rain?"; position = (1 2); states = ("no" "a lot"); }
node hose { label = ""; subtype = number; states = ("" ""); state_values = (0 1); }
node wet { states = ("no" "yes"); HR_State_0 = "dry"; HR_State_1 = ""; }
potential (rain |) { data = ( 0.8 0.2 ); experience = 10; }
potential (hose) { data = ( 1 1 ); }
potential (wet | rain hose) {
  data = ((( 1 0 )  %  rain=no  hose=0
           ( 0.3 0.7 ))  %  rain=no  hose=1
          (( 0.2 0.8 ) ( 0.3 0.7 )));
}
"""
GRASS_XDSL = """<?xml version="1.0" encoding="ISO-8859-1"?>
<smile version="1.0" id="lawn"><nodes>
<cpt id="Node1"><state id="no"/><state id="a_lot" label="a lot"/>
  <probabilities>0.8
    0.2 </probabilities></cpt>
<cpt id="Node2"><state id="0"/><state id="1"/><probabilities>0.5 0.5</probabilities></cpt>
<cpt id="Node3"><state id="no"/><state id="yes" label="F1" fault="true"/>
  <parents>Node1 Node2</parents><probabilities>1 0 .3 .7 .2 .8 .3 .7</probabilities></cpt>
</nodes><extensions><genie version="1.0"><node id="Node1"><name>rain</name></node>
<submodel id="s"><name>garden</name><node id="Node2"><name>hose</name></node></submodel>
<node id="Node3"><name>wet</name></node></genie></extensions></smile>
"""
WET = "probability (wet | rain, hose) { %s }"


@pytest.mark.parametrize(
    ("ending", "text"),
    [
        ("bif", GRASS_BIF % WET % "table 1, .3, .2, .3, 0, .7, .8, .7;"),
        ("bif", GRASS_BIF % 'probability ("wet" "rain" "hose") { table 1 .3 .2 .3 0 .7 .8 .7; }'),
        ("bif", GRASS_BIF % WET % '(a lot, 1) .3 .7; (no, 0) 1 0; ("a lot" 0) .2 .8; (no 1) .3 .7'),
        ("bif", GRASS_BIF % WET % "default .3, .7; (no, 0) 1, 0; (a lot, 0) .2, .8; property p;"),
        ("bif", GRASS_BIF % "probability (Wet | RAIN, hose) { table 1 .3 .2 .3 0 .7 .8 .7; }"),
        ("net", GRASS_NET),
        ("net", "class lawn {\ninputs = ();\n" + GRASS_NET.split("\n", 2)[2] + "}"),
        ("xdsl", GRASS_XDSL),
    ],
    ids=lambda value: value[:4],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_network_however_it_is_written(tmp_path, ending, text, line_end):
    path = written(tmp_path, "\ufeff" + text.replace("\n", line_end), f"a.{ending}")
    assert contents(jaxbn.load(path)) == GRASS


def test_hugins_numbered_nodes_and_intervals(tmp_path):
    text = """net { } node C1 { label = "age"; subtype = interval; states = ("" "");
        state_values = (0 18 inf); } potential (C1) { data = (0.25 0.75); }"""
    expected = {"age": (["0 - 18", "18 - inf"], [], [[0.25, 0.75]])}
    assert contents(jaxbn.load(written(tmp_path, text, "a.net"))) == expected


def xdsl(nodes):
    first = '<cpt id="a"><state id="x"/><state id="y"/><probabilities>1 0</probabilities></cpt>'
    return f'<smile version="1.0" id="n"><nodes>{first}{nodes}</nodes></smile>'


DETERMINISTIC = (
    '<deterministic id="b"><state id="p"/><state id="q"/><state id="r"/><parents>a</parents>'
    "<resultingstates>%s</resultingstates></deterministic>"
)


def test_genies_deterministic_node(tmp_path):
    network = jaxbn.load(written(tmp_path, xdsl(DETERMINISTIC % "r p"), "a.xdsl"))
    assert contents(network)["b"] == (["p", "q", "r"], ["a"], [[0, 0, 1], [1, 0, 0]])


MANY_PARENTS = "".join(f"variable v{i} {{ type discrete [2] {{ x, y }}; }}" for i in range(50)) + (
    f"probability ({' '.join(f'v{i}' for i in range(50))}) {{ default 1, 0; }}"
)
DECISION = '<BIF><NETWORK><VARIABLE TYPE="decision"><NAME>d</NAME></VARIABLE></NETWORK></BIF>'
ENTITY = '<!DOCTYPE smile [<!ENTITY e "x">]>'


@pytest.mark.parametrize(
    ("ending", "text", "message"),
    [
        ("bif", GRASS_BIF % "", "no table for 'wet'"),
        ("bif", GRASS_BIF % WET % "(no, 0) 1, 0;", r"'wet' has no row for \('no', '1'\)"),
        ("bif", GRASS_BIF % WET % "(no, 0) 1, 0; (no, 0) 0, 1;", "repeats a row"),
        ("bif", GRASS_BIF % WET % "(some, 0) 1, 0;", "do not have the states 'some, 0'"),
        ("bif", GRASS_BIF % WET % "default 1, none;", "'wet' must hold numbers.*'none'"),
        ("bif", GRASS_BIF % WET % "rows 1, 0;", "'rows 1, 0' is not a valid row"),
        ("bif", GRASS_BIF % "probability (wet | sun) { }", "needs 'sun', which is not declared"),
        ("bif", GRASS_BIF % "probability (wet | rain, rain) { }", "parent 'rain' twice"),
        ("bif", GRASS_BIF % "probability (rain) { table 1, 0; }", "'rain' has two tables"),
        ("bif", GRASS_BIF % "variable wet { type discrete [1] { a }; }", "node 'wet' twice"),
        ("bif", "variable a { type discrete [3] { x, y }; }", "2 states in place of 3"),
        ("bif", "variable a { type discrete [2] { x, x }; }", "state 'x' twice"),
        ("bif", "variable a { type continuous; }", "'a' is of the kind 'continuous'"),
        ("bif", "variable a { type discrete [2] { x,", "ends within"),
        ("bif", 'network n { }\nvariable "a { }', 'the " on line 2 is unmatched'),
        ("bif", MANY_PARENTS, "with that of 'v0', they have over"),
        ("net", GRASS_NET + "continuous node t { }", "'t' is of the kind 'continuous'"),
        ("net", GRASS_NET + 'decision d { states = ("a"); }', "'d' is of the kind 'decision'"),
        ("net", GRASS_NET + "utility u { }", "'u' is of the kind 'utility'"),
        ("net", GRASS_NET.replace("data = ( 1 1 )", "model_data = (1)"), "'hose' has no `data`"),
        ("net", GRASS_NET.replace("( 1 0 )", ""), "'wet' .* 6 numbers in place of 8"),
        ("net", '*Vertices 2\n1 "a"\n2 "b"\n*Arcs\n1 2\n', "not in Hugin's NET language"),
        ("xdsl", xdsl('<decision id="d"/>'), "'d' is of the kind 'decision'"),
        ("xdsl", xdsl('<utility id="u"/>'), "'u' is of the kind 'utility'"),
        ("xdsl", xdsl('<equation id="e"/>'), "'e' is of the kind 'equation'"),
        ("xdsl", xdsl('<noisymax id="m"/>'), "'m' is of the kind 'noisymax'"),
        ("xdsl", xdsl('<cpt id="t" dynamic="plate"/>'), "'t' is of the kind 'temporal'"),
        ("xdsl", xdsl(DETERMINISTIC % "p z"), "'b' has no state 'z'"),
        ("xmlbif", DECISION, "'d' is of the kind 'decision'"),
        *((ending, ENTITY + xdsl(""), "XML entities") for ending in ("xdsl", "xmlbif", "graphml")),
    ],
    ids=lambda value: value[-24:],
)
def test_an_unusable_network_names_the_cause(tmp_path, ending, text, message):
    with pytest.raises(jaxbn.InputError, match=message):
        jaxbn.load(written(tmp_path, text, f"a.{ending}"))


@pytest.mark.parametrize("ending", ENDINGS)
def test_numbers_and_our_own_labels_open_everywhere(tmp_path, ending):
    states = {"child": ["a", "b"], "0": OWN_LABELS, "site": ["only"], "2.5": [0.0, 1.0, 2.0]}
    network = network_of(states, {"child": ["0", "site", "2.5"]})
    jaxbn.save(network, path := tmp_path / f"a.{ending}")
    assert contents(jaxbn.load(path)) == contents(network)
    expected = network.tables["child"]
    if ending != "xdsl":
        parents = {"bif": ["_number_0", "site", "_number_2.5"], "net": ["x0", "site", "x2_5"]}
        table = table_in(pyagrum.loadBN(str(path)), "child", parents[ending])
        np.testing.assert_allclose(table[:, 0].reshape(-1, 2), expected, rtol=1e-6)
    if ending != "net":
        reader = BIFReader if ending == "bif" else XDSLReader
        table = reader(path).get_model().get_cpds("child").values
        np.testing.assert_array_equal(table[:, :, 0].reshape(2, -1).T, expected)


def test_pyagrum_takes_the_parents_in_xdsl_the_other_way_round(tmp_path):
    """When this fails, pyAgrum has come to agree with GeNIe: our reader and docs must follow."""
    network = network_of({"a": [*"xy"], "b": [*"xyz"], "c": [*"xy"]}, {"c": ["a", "b"]})
    jaxbn.save(network, path := tmp_path / "a.xdsl")
    table = table_in(pyagrum.loadBN(str(path)), "c", ["b", "a"])
    np.testing.assert_allclose(table.reshape(-1, 2), network.tables["c"])


def test_bif_from_earlier_versions_keeps_its_labels(tmp_path):
    text = """network unknown { }
    variable a { type discrete [4] { _from_-inf_to_1e-07, _from_2.5_to_1.5e17, _missing_, 11.0 }; }
    variable b { type discrete [ 2 ] { only, _never_ }; }
    probability ( a ) { table 0.25, 0.25, 0.25, 0.25; } probability ( b ) { table 1.0, 0.0; }"""
    states = jaxbn.load(written(tmp_path, text, "a.bif")).states
    assert states == {"a": ["(-inf, 1e-07]", "(2.5, 1.5e+17]", "", "11.0"], "b": ["only"]}


def test_xdsl_has_the_identifiers_and_order_that_genie_needs(tmp_path):
    states = {"a b": ["(-2.5, 6.3]", "-1", "1", ""], "a_b": ["élevé", "温", "度"]}
    jaxbn.save(network := network_of(states, {"a b": ["a_b"]}), path := tmp_path / "a.xdsl")
    tables = ElementTree.parse(path).iter("cpt")
    assert [[own.get("id") for own in (table, *table.iter("state"))] for table in tables] == [
        ["a_b", "eleve", "x", "x_1"],
        ["a_b_1", "from_minus_2_5_to_6_3", "minus_1", "x1", "missing"],
    ]
    assert list(contents(jaxbn.load(path)).items()) == list(contents(network).items())


@pytest.mark.parametrize("ending", [*ENDINGS, "bifxml"])
def test_what_pyagrum_writes_loads(tmp_path, ending):
    ranges = "[1,2,3.5]" * (ending != "bif")  # which it refuses to write in BIF
    theirs = pyagrum.fastBN(f"rain{{no|some|much}}->wet{ranges}<-hose[1,4];wet->slip<-rain")
    pyagrum.saveBN(theirs, str(path := tmp_path / f"a.{ending}"))
    ours = jaxbn.load(path)
    texts = {name: list(map(str, own)) for name, own in ours.states.items()}
    assert texts == {name: list(theirs[name].labels()) for name in theirs.names()}
    for node, table in ours.tables.items():
        expected = table_in(theirs, node, ours.parents[node])
        np.testing.assert_allclose(table.ravel(), expected.ravel(), atol=1e-5)


PIECES = [
    *"aeEx_019.-+%?:<=/|\\'\" é温", "1e5", "(1, a b]", "inf",
    "network", "variable", "probability", "property", "type", "discrete", "table", "default",
    "net", "node", "potential", "data", "experience", "states",
]  # fmt: skip


@pytest.mark.parametrize("ending", ENDINGS)
@settings(max_examples=400)
@given(text=st.lists(st.sampled_from(PIECES), max_size=4).map("".join), is_name=st.booleans())
@example(text="type", is_name=True)
@example(text="1e", is_name=False)
@example(text="é", is_name=False)
def test_pyagrum_opens_a_file_exactly_if_there_is_no_warning(tmp_path, ending, text, is_name):
    parent, state = (text, "yes") if is_name else ("parent", text)
    network = network_of({parent: [state, "è" if ending == "net" else "no"], "child": ["p", "q"]},
        {"child": [parent]})  # fmt: skip
    with noting_warnings(quiet=True) as notices:
        try:
            jaxbn.save(network, path := tmp_path / f"a.{ending}")
        except jaxbn.InputError:
            reject()
    assert contents(jaxbn.load(path)) == contents(network)
    if notices:
        assert ending == "bif"
        with pytest.raises(pyagrum.GumException):
            pyagrum.loadBN(str(path))
    else:
        theirs = pyagrum.loadBN(str(path))  # its tables are freed with it
        table = theirs.cpt("child").toarray()
        np.testing.assert_allclose(table, network.tables["child"], rtol=1e-6)


@pytest.mark.parametrize("ending", ["net", "xdsl"])
def test_the_commands_take_the_format(tmp_path, ending):
    path, rows = str(tmp_path / f"asia.{ending}"), str(tmp_path / "rows.csv")
    assert main(["export", "asia", "-o", path]) == 0
    assert main(["sample", path, "--rows", "50", "-o", rows]) == 0
    expected = jaxbn.load_network("asia").sample(50).to_csv(index=False)
    assert Path(rows).read_text() == expected
