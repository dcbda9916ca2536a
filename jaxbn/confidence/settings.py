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
    """Settings for `learn(bootstrap=...)`, which estimates how far each arc can be trusted.

    The bootstrap learns many graphs, called replicates, each from a random sample of the rows. The
    strength of an arc is the fraction of the replicates that join its two nodes.

    Attributes:
        replicates: The number of graphs to learn.
        resampling: "half" draws half of the rows without replacement. "replacement" draws as many
            rows as the table has, with replacement.
        threshold: The consensus graph has the pairs that are stronger than this. "permutation" uses
            the highest strength found in copies of the table whose columns were shuffled.
        shared: Whether replicates of `memetic` pass promising parent sets on to each other, which
            is much quicker than a full search for each.
        consensus: Whether the result's graph is the consensus, and not the graph of all rows.

    Examples:
        >>> import jaxbn
        >>> data = jaxbn.load_network("asia").sample(1000)
        >>> result = jaxbn.learn(data, bootstrap=jaxbn.Bootstrap(10, threshold=0.8))
        >>> result.confidence.of("smoke", "bronc")["strength"]
        1.0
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
