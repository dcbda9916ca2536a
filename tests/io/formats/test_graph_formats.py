"""Graphs as other tools write them."""

import itertools

import networkx as nx
import pyagrum
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxbn
from builders import INPUTS, written
from jaxbn import Graph
from jaxbn.graphs.equivalence import compelled_arcs

CHAIN = [("travel", "late"), ("late", "cross")]
BAYESYS = "ID,Variable 1,Dependency,Variable 2\n"


def tetrad(*edges, nodes="a;b;c"):
    lines = "".join(f"{number}. {edge}\n" for number, edge in enumerate(edges, 1))
    return f"Graph Nodes:\n{nodes}\n\nGraph Edges:\n{lines}"


@pytest.mark.parametrize(
    ("name", "nodes", "arcs"),
    [
        ("bayesys_dag.csv", "travel late cross", CHAIN),
        ("tetrad_graph.txt", "travel late cross", CHAIN),
        ("r_printed_model.txt", "a b", [("a", "b")]),
        ("spaced_model.txt", "a b c", [("a", "b"), ("a", "c"), ("b", "c")]),
        ("arrow_back.dot", "a b", [("b", "a")]),
        ("numbered_nodes.dot", "rain hose wet", [("rain", "wet"), ("hose", "wet")]),
    ],
)
def test_ordinary_graphs(name, nodes, arcs):
    assert jaxbn.load(INPUTS / "ordinary" / name) == Graph(nodes.split(), arcs)


PRINTED_BY_BNLEARN = """
  Bayesian network learned via Score-based methods

  model:
   %s
  nodes:                                 3
  arcs:                                  2
"""
AFTER_TETRADS_EDGES = """
Graph Attributes:
BIC: -104.01

Graph Node Attributes:
BIC: [a: -29.5;b: -9.4;c: -10.2]

Ambiguous triples (i.e. list of triples for which there is ambiguous data):
<a, b, c>
"""


@pytest.mark.parametrize(
    ("ending", "text"),
    [
        ("txt", '> modelstring(dag)\n[1] "[a][b|a][c|b]"\n> '),
        ("txt", '## [1] "[a][b|a][c|b]"\n'),
        ("txt", ' [1] "[a]"   "[b|a]"\r\n[3] "[c|b]"\r\n'),
        ("txt", "[1] [a][b|a][c|b]"),
        ("txt", '[1] "[a][b|\na][c\n|b]"'),
        ("txt", PRINTED_BY_BNLEARN % "[a][b|a]\n   [c|b] "),
        ("txt", "\ufeff" + tetrad("a --> b", "b --> c").replace("\n", "\r\n")),
        ("txt", tetrad("a --> b dd nl", "c <-- b", nodes="a,(b),c") + AFTER_TETRADS_EDGES),
        ("txt", tetrad("a --> b [a --> b]:0.9;[no edge]:0.1;", "b --> c", nodes="a b c")),
        ("txt", tetrad("a --> b", "b --> c").replace("\n", "\r")),
        ("csv", BAYESYS + "1,a,->,b\n2,c,<-,b\n,,,\n"),
        ("csv", "id;Variable1;dependency;Variable2\n1;a;'->;b\n2;b;→;c\n"),
        ("csv", "Node 1,Interaction,Node 2\na,-->,b\nb,-->,c\n"),
        ("csv", "from,edge,to\na,->,b\nc,<-,b\n"),
        ("csv", "from,to,note\na,b,-\nb,c,-\n"),
        ("dot", "digraph { edge [dir=back]; b -> a; b -> c [dir=forward] }"),
        ("dot", "digraph { a -> b; subgraph { edge [dir=back]; c -> b } c -> a [style=invis] }"),
        ("dot", "digraph { edge [dir=both, arrowtail=none]; a -> b -> c }"),
        ("dot", "digraph { a -> b; c -> b [dir=both, arrowhead=none] }"),
        ("dot", r'digraph { n0 [label="a\n"]; n1 [label="&#98;"]; n2 [label=c]; n0 -> n1 -> n2 }'),
        ("dot", 'digraph { a [label="The cause"]; b [label="\\N"]; a -> b -> c }'),
    ],
)
def test_a_chain_however_it_is_written(tmp_path, ending, text):
    graph = jaxbn.load(written(tmp_path, text, f"a.{ending}"))
    assert sorted(graph.nodes) == list("abc")
    assert graph.facts_of_arcs() == {("a", "b"): {}, ("b", "c"): {}}


def test_numbers_can_be_names_in_a_model_string(tmp_path):
    graph = jaxbn.load(written(tmp_path, "[1] [2|1]\n[3] [4|2]", "a.txt"))
    assert graph == Graph(list("1234"), [("1", "2"), ("2", "4")])


def test_tetrads_names_may_hold_spaces(tmp_path):
    text = tetrad("wet --> wet grass dd", nodes="wet;wet grass;alone")
    expected = Graph(["wet", "wet grass", "alone"], [("wet", "wet grass")])
    assert jaxbn.load(written(tmp_path, text, "a.txt")) == expected


def test_pyagrums_drawings(tmp_path):
    network = pyagrum.fastBN("rain->wet<-hose;wet->slip")
    essential, dag = pyagrum.EssentialGraph(network), network.dag()
    for text in (network.toDot(), dag.toDot(), essential.toDot()):
        arcs = jaxbn.load(written(tmp_path, text, "a.dot")).edges
        assert set(arcs) == {("rain", "wet"), ("hose", "wet"), ("wet", "slip")}


def test_nodes_with_one_label_are_not_merged(tmp_path):
    text = "digraph { 0 [label=x]; 1 [label=x]; 2 [label=y]; 0 -> 2 }"
    with pytest.warns(jaxbn.JaxbnWarning, match="several nodes have the label 'x'"):
        assert jaxbn.load(written(tmp_path, text, "a.dot")) == Graph(list("012"), [("0", "2")])


@pytest.mark.parametrize(
    ("ending", "text"),
    [
        ("txt", tetrad("a --> b", "c --- b")),
        ("csv", BAYESYS + "1,a,->,b\n2,c,-,b\n"),
        ("csv", "Source,Target,Type\na,b,Directed\nc,b,Undirected\nb,c,Undirected\n"),
        ("dot", "digraph { a -> b; c -> b [dir=none] }"),
        ("dot", "digraph { a -> b; c -> b [arrowhead=none] }"),
    ],
)
def test_an_undirected_edge_makes_no_collider(tmp_path, ending, text):
    facts = jaxbn.load(written(tmp_path, text, f"a.{ending}")).facts_of_arcs()
    assert facts == {("a", "b"): {"directed": True}, ("b", "c"): {"directed": False}}


def colliders(arcs):
    joined = set(map(frozenset, arcs))
    return {
        (u, w, v) for u, w in arcs for v, x in arcs if w == x and u != v and {u, v} not in joined
    }


dags = st.permutations("abcdefg").flatmap(
    lambda order: st.lists(st.sampled_from(list(itertools.combinations(order, 2))), unique=True)
)


@settings(max_examples=200)
@given(arcs=dags)
def test_a_class_gives_one_of_its_members(tmp_path, arcs):
    fixed = compelled_arcs(arcs)
    edges = [" --> ".join(arc) if arc in fixed else " --- ".join(sorted(arc)) for arc in arcs]
    graph = jaxbn.load(written(tmp_path, tetrad(*edges, nodes="a;b;c;d;e;f;g"), "a.txt"))
    assert set(map(frozenset, graph.edges)) == set(map(frozenset, arcs))
    assert colliders(graph.edges) == colliders(arcs)
    facts = graph.facts_of_arcs()
    assert {arc for arc in facts if facts[arc].get("directed", True)} == fixed


@given(arcs=dags)
def test_our_dot_keeps_the_arcs_whose_direction_is_open(tmp_path, arcs):
    fixed = compelled_arcs(arcs)
    facts = {arc: {"directed": arc in fixed} for arc in arcs}
    jaxbn.save(Graph(list("abcdefg"), arcs, facts), tmp_path / "a.dot")
    back = jaxbn.load(tmp_path / "a.dot").facts_of_arcs()
    assert {arc: {"directed": True} | own for arc, own in back.items()} == facts


SQUARE = tetrad("a --- b", "b --- c", "c --- d", "d --- a", nodes="a;b;c;d")


@pytest.mark.parametrize(
    ("ending", "text", "message"),
    [
        ("txt", tetrad("a <-> b"), "'a <-> b' is bidirected"),
        ("txt", tetrad("a o-> b"), "'a o-> b' has a circle"),
        ("txt", tetrad("a --o b"), "'a --o b' has a circle"),
        ("txt", tetrad("a --> z"), "'1. a --> z' is not an edge"),
        ("txt", tetrad("a --> b") * 2, "holds 2 graphs"),
        ("txt", tetrad("a --> b", "b --> a", "b --- c"), "form a cycle"),
        ("txt", "Graph Nodes:\na;b", "no line 'Graph Edges:'"),
        ("txt", SQUARE, "fit no Bayesian network: any directions for 'a - b'"),
        ("txt", '[1] "[a][b|a]" "[b][a|b]"', "parents of 'a', 'b' twice"),
        ("txt", "[a][b|a:]", "is empty"),
        ("txt", PRINTED_BY_BNLEARN % "[partially directed graph]", "some are undirected"),
        ("csv", BAYESYS + "1,a,<->,b\n", "bidirected"),
        ("csv", BAYESYS + "1,a,#NAME?,b\n", r"'a #NAME\? b' has an unknown mark"),
        ("dot", "digraph { a -> b [dir=both] }", "bidirected"),
        ("dot", "digraph { a -> b [arrowtail=odot] }", "'a o-> b' has a circle"),
    ],
)
def test_what_is_no_dag_is_refused_with_the_cause(tmp_path, ending, text, message):
    with pytest.raises(jaxbn.InputError, match=message):
        jaxbn.load(written(tmp_path, text, f"a.{ending}"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("r.csv", '"","from","to"\n"1","a","b"\n"2","b","c"\n'),
        ("excel.csv", "\ufeffArcs;\r\nSource;Target\r\n a ; b\r\n;\r\nb;c\r\n"),
        ("r.txt", '"[a][b|a][c|b]"\n'),
        ("a.gv", "digraph { node [shape=box]; subgraph cluster { a -> b } b -> c; a -> b }"),
        (
            "a.graphml",
            "\n".join(
                nx.generate_graphml(
                    nx.convert_node_labels_to_integers(
                        nx.DiGraph(["ab", "bc"]), label_attribute="name"
                    )
                )
            ),
        ),
    ],
)
def test_other_tools_graphs_load(tmp_path, name, text):
    assert jaxbn.load(written(tmp_path, text, name)) == Graph(list("abc"), [("a", "b"), ("b", "c")])
