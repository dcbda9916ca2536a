"""Pictures of graphs, and plots of a search's progress."""

from itertools import combinations

import numpy as np
import pytest
from matplotlib.colors import to_rgba
from matplotlib.image import imread

import jaxbn
from jaxbn.graphs.graph import as_graph
from jaxbn.plots import figures
from jaxbn.plots.layout import HEIGHT, layered

ASIA = jaxbn.load_network("asia")


@pytest.mark.parametrize("name", ["asia", "alarm", "pigs"])
def test_parents_stand_above_their_children_and_no_boxes_overlap(name):
    graph = as_graph(jaxbn.load_network(name))
    _, centres, widths, curves = layered(graph)
    assert all(centres[parent][1] > centres[child][1] for parent, child in graph.edges)
    for a, b in combinations(graph.nodes, 2):
        across, down = np.abs(np.subtract(centres[a], centres[b]))
        assert down >= HEIGHT or across >= (widths[a] + widths[b]) / 2
    for (_, child), curve in curves.items():
        assert (
            np.abs(np.subtract(curve.tip, centres[child])) < (widths[child] / 2 + 3, HEIGHT)
        ).all()


def test_widths_show_strengths_and_heads_show_decided_directions(result):
    lines, heads, _ = result.plot().axes[0].collections
    assert result.arcs.strength.nunique() > 1
    assert (
        np.argsort(lines.get_linewidths(), kind="stable").tolist()
        == result.arcs.strength.argsort(kind="stable").tolist()
    )
    assert 0 < len(heads.get_paths()) == result.arcs.directed.sum() < len(result.edges)


def test_a_graph_against_the_true_one():
    figure = jaxbn.plot(["a -> b", "c -> b", "a -> d"], truth=["a -> b", "b -> c", "d -> e"])
    colours = [figures.INK, figures.ORANGE, figures.RED, figures.GREY]
    np.testing.assert_array_equal(
        figure.axes[0].collections[0].get_edgecolors(), list(map(to_rgba, colours))
    )


def test_curves_show_the_history(result):
    best, mean = result.plot_convergence("evaluations").axes[0].lines
    np.testing.assert_array_equal(best.get_xydata(), result.history[["evaluations", "best_score"]])
    np.testing.assert_array_equal(mean.get_ydata(), result.history.mean_score)
    np.testing.assert_array_equal(
        result.plot_diversity().axes[0].lines[0].get_ydata(), result.history.diversity
    )
    with pytest.raises(jaxbn.InputError, match="no population"):
        jaxbn.learn(ASIA.sample(900), "tabu").plot_diversity()


@pytest.mark.parametrize("graph", [ASIA, jaxbn.Graph(["only"], [])])
def test_a_png_has_ink(tmp_path, graph):
    jaxbn.save(graph, tmp_path / "a.png")
    assert 0.002 < (imread(tmp_path / "a.png")[:, :, :3].max(2) < 0.5).mean() < 0.2
