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
    """MIGA's repair: deletes the arcs of lowest mutual information, on and between cycles."""

    def __call__(self, rng: np.random.Generator, arcs: Arcs) -> Fates:
        return delete_from_core(rng, arcs)


@dataclass(frozen=True)
class FlipDeleteRestore:
    """DM-GABN's repair: reverses or deletes the weakest arcs of cycles, then restores what it can.

    Attributes:
        flip_threshold: An arc is reversed if its normalised mutual information is at least this,
            and deleted otherwise.
    """

    flip_threshold: float = 0.5

    def __post_init__(self) -> None:
        check_number("flip_threshold", self.flip_threshold, 0)

    def __call__(self, rng: np.random.Generator, arcs: Arcs) -> Fates:
        return flip_delete_restore(rng, arcs, self.flip_threshold)


@dataclass(frozen=True)
class OrderRepair:
    """Orders the nodes by the heuristic of Eades, Lin and Smyth, and deletes the backward arcs."""

    def __call__(self, rng: np.random.Generator, arcs: Arcs) -> Fates:
        return delete_backward_arcs(rng, arcs)


@dataclass(frozen=True)
class RandomDeletion:
    """CGASA's repair: deletes random arcs that lie on cycles, until no cycle is left."""

    def __call__(self, rng: np.random.Generator, arcs: Arcs) -> Fates:
        return delete_at_random(rng, arcs)
