"""Draw BIC against time for jaxbn and the other tools."""

from pathlib import Path
from typing import NamedTuple

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_STYLE = {"svg.fonttype": "none", "axes.spines.top": False, "axes.spines.right": False}


class Race(NamedTuple):
    """Every point is a time in seconds and a BIC."""

    name: str
    histories: list[list[tuple[float, float]]]  # of jaxbn's runs
    finishes: dict[str, tuple[float, float]]  # of the other tools


def draw_races(races: list[Race], path: Path) -> None:
    with rc_context(_STYLE):
        figure = Figure(figsize=(3.4 * len(races), 3.4), layout="constrained")
        panels = figure.subplots(1, len(races), squeeze=False)[0]
        for axes, race in zip(panels, races, strict=True):
            _draw(axes, race)
        panels[0].set_ylabel("BIC below the best found")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=7)
        figure.savefig(path, metadata={"Date": None})


def _draw(axes: Axes, race: Race) -> None:
    ends = [*(history[-1] for history in race.histories), *race.finishes.values()]
    best = max(score for _, score in ends)
    for number, history in enumerate(race.histories):
        seconds, gaps = zip(*((seconds, best - score) for seconds, score in history), strict=True)
        axes.step(seconds, gaps, "C0", where="post", label=None if number else "jaxbn")
    for number, (peer, (seconds, score)) in enumerate(race.finishes.items()):
        axes.plot(seconds, best - score, f"C{number + 1}{'osD^vP'[number % 6]}", label=peer)
    axes.set(title=race.name, xscale="log", xlabel="seconds, without compiling")
    axes.set_yscale("symlog", linthresh=10)
    axes.set_ylim(axes.get_ylim()[1] * 1.5, -2)
