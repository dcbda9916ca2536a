"""Reading a file of any format: one that cannot be used gets a message with the cause."""

import pytest

import jaxbn
from builders import written

BIF = (
    "network n {\n}\nvariable a {\ntype discrete [2] {x, y};\n}\nprobability (a) {\ntable %s;\n}\n"
)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "from,to\na,b\nb,a\n", "form a cycle"),
        ("a.dot", "graph { a -- b }", "undirected"),
        ("a.dot", "digraph { a -> ", "not valid DOT"),
        ("a.txt", "a -> b", "not a model string"),
        ("a.xml", "<html/>", "not valid XMLBIF"),
        ("a.graphml", "<", "not valid GraphML"),
        ("a.bif", "hello", "holds no node"),
        ("a.bif", BIF % "0.5, 0.7", "table of 'a' does not add up"),
        ("a.bif", BIF % "0.5, 0.5, 0.5, 0.5", "table of 'a' does not fit"),
        ("a.json", '{"format_version": 3, "nodes": [], "edges": []}', "not a result"),
    ],
)
def test_unusable_graphs_name_the_cause(tmp_path, name, text, message):
    with pytest.raises(jaxbn.InputError, match=message):
        jaxbn.load(written(tmp_path, text, name))
