"""How cycles are broken."""

from dataclasses import dataclass

import numpy as np

from jaxbn.errors import check_number
from jaxbn.operators.repair.arcs import Arcs, Fates
from jaxbn.operators.repair.deletion import delete_at_random, delete_from_core
from jaxbn.operators.repair.flip_delete_restore import flip_delete_restore
from jaxbn.operators.repair.greedy_order import delete_backward_arcs


@dataclass(frozen=True)
class CoreDeletion:
    """MIGA's repair: delete the arcs of lowest MI on and between cycles."""

    def __call__(self, rng: np.random.Generator, arcs: Arcs) -> Fates:
        return delete_from_core(rng, arcs)


@dataclass(frozen=True)
class FlipDeleteRestore:
    """DM-GABN's repair: flip cycle arcs of nMI >= `flip_threshold`, and delete weaker ones."""

    flip_threshold: float = 0.5

    def __post_init__(self) -> None:
        check_number("flip_threshold", self.flip_threshold, 0)

    def __call__(self, rng: np.random.Generator, arcs: Arcs) -> Fates:
        return flip_delete_restore(rng, arcs, self.flip_threshold)


@dataclass(frozen=True)
class OrderRepair:
    """Delete the arcs that point backward in the greedy order of Eades, Lin and Smyth."""

    def __call__(self, rng: np.random.Generator, arcs: Arcs) -> Fates:
        return delete_backward_arcs(rng, arcs)


@dataclass(frozen=True)
class RandomDeletion:
    """CGASA's repair: delete random arcs on cycles until none is left."""

    def __call__(self, rng: np.random.Generator, arcs: Arcs) -> Fates:
        return delete_at_random(rng, arcs)
