"""How arcs' confidence is estimated."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from jaxbn.errors import check_flag, check_number, check_whole, named, unknown

RESAMPLINGS = ("half", "replacement")
THRESHOLDS = ("permutation",)
MAJORITY = 0.5
MOST_REPLICATES = 100_000


@dataclass(frozen=True)
class Bootstrap:
    """Settings for `learn(bootstrap=...)`.

    Attributes:
        replicates: how many graphs are learned, each from other rows.
        resampling: "half" of the rows, or as many as there are with "replacement".
        threshold: the consensus has the pairs that are stronger than this. With "permutation",
            it is the highest strength in copies of the table whose columns are shuffled.
        shared: whether `memetic`'s replicates are short searches that share their candidates.
        consensus: whether the result's graph is the consensus.
    """

    replicates: int = 200
    _: KW_ONLY
    resampling: str = "half"
    threshold: float | str = MAJORITY
    shared: bool = True
    consensus: bool = False

    def __post_init__(self) -> None:
        check_whole("the number of replicates", self.replicates, 1, MOST_REPLICATES)
        if self.resampling not in RESAMPLINGS:
            raise unknown("resampling", self.resampling, RESAMPLINGS)
        if not isinstance(self.threshold, str):
            check_number("threshold", self.threshold, 0, 1)
        elif self.threshold not in THRESHOLDS:
            raise unknown("threshold", self.threshold, THRESHOLDS)
        check_flag("shared", self.shared)
        check_flag("consensus", self.consensus)


def resolve_bootstrap(given: Any) -> Bootstrap | None:
    """From a number of replicates, or from settings as a result records them."""
    if isinstance(given, Mapping):
        return named("option", "bootstrap", {"bootstrap": Bootstrap}, **given)
    if given is None or isinstance(given, Bootstrap):
        return given
    return None if given == 0 else Bootstrap(given)
