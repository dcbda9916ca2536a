"""The mean best score of each method as its runs go on, in a panel for each table and score."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from jaxtyping import Float64

from jaxbn.plots.figures import GREY, fonts_for, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

PANELS, _ACROSS, _POINTS = 12, 3, 200
_STYLES = ("-", "--", ":", "-.")


def convergence_figures(
    runs: pd.DataFrame, curves: Mapping[str, pd.DataFrame], by: str
) -> Iterator["Figure"]:
    """For one sweep, with up to a page of panels in each figure."""
    variants, done = list(runs.variant.unique()), runs[runs.status == "done"]
    if done.empty:
        return
    panels = list(done.groupby(["data", "rows", "score_name", "score_settings"], sort=False))
    scores = list(done.score_name.unique())
    panels.sort(key=lambda panel: scores.index(panel[0][2]))
    is_named = done.groupby("score_name").score_settings.nunique().max() > 1
    words: dict[str, Any] = {
        "parse_math": False,
        "fontfamily": fonts_for([*variants, *done.data.unique()])[0],
    }
    for first in range(0, len(panels), PANELS):
        page, lines = panels[first : first + PANELS], dict[str | None, "Line2D"]()
        down, across = -(-len(page) // _ACROSS), min(len(page), _ACROSS)
        legend = 0.08 * max(map(len, [*variants, "true graph"])) + 0.8
        height = max(2.9 * down, 0.22 * len(variants) + 0.6)
        figure = new_figure(4.2 * across + legend, height, layout="constrained")
        for place, ((data, rows, score, settings), own) in enumerate(page, 1):
            axes = figure.add_subplot(down, across, place)
            axes.set_title(
                f"{data}, {rows} rows" + f"\n{settings}" * bool(is_named), size=10, **words
            )
            axes.set(xlabel=by, ylabel=f"mean best {score}")
            lines |= _draw(axes, own, curves, by, variants)
        names = [name for name in (*variants, None) if name in lines]
        labels = ["true graph" if name is None else name for name in names]
        key = figure.legend(
            [lines[name] for name in names], labels, loc="outside right upper", frameon=False
        )
        for text in key.get_texts():
            text.set(size=9, **words)
        yield figure


def mean_curve(
    curves: list[pd.DataFrame], by: str
) -> tuple[Float64[np.ndarray, "step"], Float64[np.ndarray, "step"]]:
    """It starts once every run has a graph. A run that has ended keeps its last score."""
    first, last = (
        max(curve[by].iloc[0] for curve in curves),
        max(curve[by].iloc[-1] for curve in curves),
    )
    steps = np.unique(np.concatenate([curve[by] for curve in curves]).clip(first, last))
    steps = steps[np.unique(np.linspace(0, len(steps) - 1, _POINTS).astype(int))]
    scores = [
        curve.best_score.to_numpy()[curve[by].searchsorted(steps, side="right") - 1]
        for curve in curves
    ]
    return steps, np.mean(scores, axis=0)


def _draw(
    axes: "Axes",
    runs: pd.DataFrame,
    curves: Mapping[str, pd.DataFrame],
    by: str,
    variants: list[str],
) -> dict[str | None, "Line2D"]:
    lines: dict[str | None, "Line2D"] = {}
    # Samples differ by more than methods do, so every line has the same seeds if it can.
    is_shared = runs.groupby("seed").variant.transform("size") == runs.variant.nunique()
    runs, middles, ends, lengths = runs[is_shared] if is_shared.any() else runs, [], [], []
    for name, own in runs.groupby("variant", sort=False):
        steps, scores = mean_curve([curves[key] for key in own.key], by)
        style, colour = divmod(variants.index(str(name)), 10)
        looks: dict[str, Any] = {
            "color": f"C{colour}",
            "ls": _STYLES[style % 4],
            "marker": "o",
            "markevery": [-1],
        }
        (lines[str(name)],) = axes.plot(
            steps, scores, lw=1.2, ms=3, drawstyle="steps-post", **looks
        )
        middles.append(scores[len(scores) // 8])
        ends.append(scores[-1])
        lengths.append(steps[-1])
    if "true_score" in runs and np.isfinite(truth := runs.true_score.mean()):
        lines[None] = axes.axhline(truth, color=GREY, lw=1, ls="--", zorder=0)
        ends.append(max(truth, min(ends)))
    # The first graphs are far worse than the last, and would flatten all that matters.
    low, high = min(np.median(middles), *ends), max(ends)
    if np.isfinite(high - low) and low < high:
        axes.set_ylim(low - (high - low) / 10, high + (high - low) / 20)
    lengths = [length for length in lengths if length > 0]
    if lengths and max(lengths) > 8 * np.quantile(lengths, 0.25):
        axes.set_xscale("symlog" if by == "generation" else "log")
        axes.set_xlim(left=0 if by == "generation" else None)
        axes.tick_params("x", which="minor", labelbottom=False)
    else:
        axes.locator_params("x", nbins=5)
    axes.ticklabel_format(axis="y", useOffset=False, style="plain")
    axes.spines[["top", "right"]].set_visible(False)
    return lines
