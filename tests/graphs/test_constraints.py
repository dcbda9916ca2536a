"""What the user knows of the graph."""

import re

import pytest
from pgmpy.base import DAG
from pgmpy.causal_discovery import ExpertKnowledge

import jaxbn
from builders import (
    BASE_BIC,
    BASE_EDGES,
    text_frame,
    written,
)

BASE = text_frame("base")
TIERS = [["wet"], ["rain", "hose", "coin"]]
FORK = {("wet", "rain"), ("wet", "hose")}


@pytest.mark.parametrize(
    ("options", "bic", "edges"),
    [
        ({"allowed": [("rain", "wet")]}, -217.839261, {("rain", "wet")}),
        ({"allowed": ["rain -> wet"], "required": "hose->wet"}, BASE_BIC, BASE_EDGES),
        ({"tiers": TIERS}, -210.112664, FORK),
        ({"tiers": ["wet", ["rain", "hose"]]}, -210.112664, FORK),
        ({"parent_caps": {"wet": 0}}, -210.112664, FORK),
        ({"allowed": [], "tiers": [[]], "parent_caps": {}}, BASE_BIC, BASE_EDGES),
        ({"knowledge": ExpertKnowledge()}, BASE_BIC, BASE_EDGES),
        ({"knowledge": ExpertKnowledge(temporal_order=TIERS)}, -210.112664, FORK),
        (
            {"knowledge": ExpertKnowledge(search_space=[("rain", "wet")])},
            -217.839261,
            {("rain", "wet")},
        ),
        (
            {"knowledge": {"forbidden": ["rain -> wet"]}, "forbidden": ["hose -> wet"]},
            -210.112664,
            FORK,
        ),
        ({"knowledge": {"max_parents": 0}, "max_parents": 2}, BASE_BIC, BASE_EDGES),
    ],
)
def test_the_optimum_under_knowledge(options, bic, edges):
    result = jaxbn.learn(BASE, score="bic", **options)
    assert (result.score, set(result.edges)) == (pytest.approx(bic, abs=1e-6), edges)
    assert jaxbn.learn(BASE, score="bic", **result.options).options == result.options


def test_a_file_of_knowledge(tmp_path):
    jaxbn.learn(BASE, allowed=[("wet", "rain")]).save(tmp_path / "first.json")
    text = """\ufeff
        required = ["coin -> wet"]
        Forbidden = [["rain", "coin"]]
        tiers = [["wet"], ["hose"]]
        max-parents = 2
        start = "first.json"
        [parent_caps]
        rain = 1
    """
    result = jaxbn.learn(BASE, score="bic", knowledge=written(tmp_path, text, "known.toml"))
    assert result.score == pytest.approx(-212.303677, abs=1e-6)
    names = "required", "forbidden", "tiers", "max_parents", "start", "parent_caps"
    assert [result.options[name] for name in names] == [
        [("coin", "wet")],
        [("rain", "coin")],
        [["wet"], ["hose"]],
        2,
        [("wet", "rain")],
        {"rain": 1},
    ]
    with pytest.raises(jaxbn.InputError, match=r"not TOML.*line 1"):
        jaxbn.learn(BASE, knowledge=written(tmp_path, "rain -> wet", "known.toml"))


def with_node(name):
    graph = DAG(BASE_EDGES)
    graph.add_node(name)
    return graph


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"required": [("rain", "wet")], "tiers": TIERS},
            "rain -> wet is both required and against",
        ),
        ({"start": BASE_EDGES, "allowed": [("rain", "wet")]}, "hose -> wet is both in the start"),
        ({"start": with_node("coins")}, "did you mean 'coin'"),
        ({"tiers": [["wet"], ["wet"]]}, "'wet' is in more than one tier"),
        ({"tiers": [["Wet"]]}, "did you mean 'wet'"),
        ({"allowed": [("rian", "wet")]}, "did you mean 'rain'"),
        ({"parent_caps": {"wett": 1}}, "did you mean 'wet'"),
        ({"parent_caps": {"wet": -1}}, "parent cap of 'wet' must be at least 0"),
        ({"parent_caps": {"wet": 1}, "required": BASE_EDGES}, "parents of 'wet' that are required"),
        ({"knowledge": {"require": []}}, "did you mean 'required'"),
        ({"knowledge": {"max_parents": 1}, "method": "inter-iamb"}, "takes no max_parents"),
        ({"knowledge": 3}, "knowledge must be"),
        ({"knowledge": "absent.toml"}, "cannot read absent.toml: No such file"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(jaxbn.InputError, match=re.escape(message)):
        jaxbn.learn(BASE, **options)
