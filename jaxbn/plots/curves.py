"""Plots of a search's progress: its scores, and the diversity of its population."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jaxbn.errors import InputError, unknown
from jaxbn.plots.figures import BLUE, GREY, ORANGE, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

AXES = ("generation", "evaluations", "seconds")
_SCORES = {
    "best_score": ("best", BLUE),
    "mean_score": ("mean of the population", GREY),
    "score": ("graph in hand", GREY),
    "upper_bound": ("upper bound", ORANGE),
}


def plot_convergence(history: pd.DataFrame, score_name: str, by: str) -> "Figure":
    figure, axes = _chart(by, f"{score_name} (higher is better)")
    for column, (label, colour) in _SCORES.items():
        if column in history:
            is_best = column == "best_score"
            looks: dict[str, Any] = {
                "lw": 1 + is_best,
                "zorder": 2 + is_best,
                "marker": "o" * (len(history) == 1),
            }
            axes.plot(history[by], history[column], color=colour, label=label, **looks)
    # A few poor graphs would otherwise flatten the curve that matters.
    low, high = history.best_score.min(), history.best_score.max()
    if np.isfinite(low) and axes.get_ylim()[0] < low - (high - low) < high:
        axes.set_ylim(
            low - (high - low) / 2, None if "upper_bound" in history else high + (high - low) / 10
        )
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure


def plot_diversity(history: pd.DataFrame, by: str) -> "Figure":
    if "diversity" not in history:
        raise InputError(
            "this run had no population of graphs, so it has no diversity to plot; "
            "`plot_convergence` works for every method"
        )
    figure, axes = _chart(by, "arcs by which two graphs differ")
    axes.plot(history[by], history.diversity, color=BLUE)
    axes.set_ylim(bottom=0)
    return figure


def _chart(by: str, label: str) -> tuple["Figure", "Axes"]:
    if by not in AXES:
        raise unknown("axis", by, AXES)
    figure = new_figure(6.4, 3.4, layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=by, ylabel=label)
    axes.locator_params("x", integer=by != "seconds")
    axes.ticklabel_format(axis="y", useOffset=False, style="plain")
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes
