"""Plots, and the report in a real browser."""

import shutil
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
ODD = {
    "smoke": "<script>",
    "lung": 'a"b',
    "xray": "$x$",
    "dysp": "=1+1",
    "bronc": "温度",
    "tub": "</script><img src=x onerror=alert(1)>",
}
NEXT_FRAME = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


@pytest.fixture(scope="module")
def result():
    frame = ASIA.sample(900).rename(columns=ODD).astype(str).replace({"yes": "<i>yes"})
    return jaxbn.learn(frame, bootstrap=20)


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


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a result's report, which may make no request, error or dialog."""
    page, troubles = browser.new_page(offline=True), []
    page.on(
        "request",
        lambda request: request.url.startswith(("file:", "data:")) or troubles.append(request),
    )
    page.on("console", lambda message: message.type != "error" or troubles.append(message))
    for event in ("pageerror", "dialog"):
        page.on(event, lambda trouble: troubles.append(trouble))

    def open_report(result):
        result.save(tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_report
    page.close()
    assert troubles == []


def click_node(page, place):
    spot = page.evaluate("place => cy.getElementById(String(place)).renderedPosition()", place)
    page.click("#graph", position=spot)


def test_a_click_shows_a_nodes_table_and_blanket_as_text(opened, result):
    page, network = opened(result), result.network()
    assert page.evaluate("cy.nodes().map(node => node.style('label'))") == result.nodes
    for place, node in enumerate(result.nodes):
        click_node(page, place)
        assert page.inner_text("#panel h2") == node
        assert page.locator("#blanket button").all_inner_texts() == result.markov_blanket(node)
        table = page.locator("#panel table").first
        assert (
            table.locator("th").all_inner_texts()[:-1]
            == network.parents[node] + network.states[node]
        )
        shown = list(map(float, table.locator("td div").all_inner_texts()))
        assert shown == pytest.approx(network.tables[node].ravel(), abs=6e-4)
    assert page.locator("i, script:not(body > script), img:not(#charts img)").count() == 0
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 2
    assert page.inner_text("#code") == result.code


def test_the_slider_hides_weak_arcs(opened, result):
    page = opened(result)
    for least in (50, 100):
        page.fill("#slider", str(least))
        page.evaluate(NEXT_FRAME)
        shown = page.evaluate("cy.edges(':visible').length")
        assert shown == (result.confidence.pairs.strength >= least / 100).sum()
    assert shown < len(result.edges)


def test_a_thousand_nodes_can_be_searched_panned_and_zoomed(opened, tmp_path):
    munin = jaxbn.load_network("munin")
    frame = munin.sample(50).assign(empty=None)
    with pytest.warns(jaxbn.JaxbnWarning):
        large = jaxbn.learn(frame, "tabu", required=munin.edges, allowed=munin.edges[:1])
    page, wanted = opened(large), munin.edges[700][1]
    assert "no values in 'empty'" in page.inner_text("#notices")
    far = page.evaluate("cy.zoom()")
    page.fill("#search", wanted.lower())
    assert page.inner_text("#panel h2") == wanted
    near, before = page.evaluate("[cy.zoom(), {...cy.pan()}]")
    assert far < 0.2 < 0.7 <= near
    spot = page.evaluate("""() => {
        const { x, y } = cy.container().getBoundingClientRect();
        return [x + 200, y + 200];
    }""")
    page.mouse.move(*spot)
    page.mouse.down()
    page.mouse.move(spot[0] + 90, spot[1], steps=3)
    page.mouse.up()
    assert page.evaluate("cy.pan().x") > before["x"] + 50
    for _ in range(5):
        page.evaluate(NEXT_FRAME)
        page.mouse.wheel(0, 300)
    assert page.evaluate("cy.zoom()") < near
