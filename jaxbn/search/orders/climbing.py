"""Local search from a population's orders, and how hard each order is shaken first."""

from typing import Any

import jax
import numpy as np
from jaxtyping import Bool, Float32, Int64

from jaxbn import traces
from jaxbn.devices import Device
from jaxbn.scoring.members import Members, arcs_of
from jaxbn.scoring.packing import bucket, padded_nodes
from jaxbn.search.orders.menu import make_menu
from jaxbn.search.orders.pool import Ids, Orders, Pool
from jaxbn_kernels.orders import MENU_SIZE, Menu, climb

FEWEST_CANDIDATES = 24

# Temperatures are in units of the score.
_MILD, _COOL = 2.0, 1.0
_LOCAL_SHARE, _LOCAL_BOOST = 0.7, 10
_SEED_SHARE, _SPREAD, _MOST_HOT_SHARE = 0.03, 0.7, 0.25


def climb_orders(
    pool: Pool,
    merit: Int64[np.ndarray, "family"],
    orders: Orders,
    heat: Float32[np.ndarray, "pop node"],
    steps: int,
    room: int,
    device: Device,
    rng: np.random.Generator,
) -> tuple[Ids, Orders]:
    """The graphs and orders that the search ends at. There is `room` for so many in its program."""
    # However many parents a node has, there are candidates to spare.
    width = max(FEWEST_CANDIDATES, bucket(pool.members.shape[1] + 8, per_doubling=2))
    menu, ids = make_menu(pool, merit, width)
    orders, choices = _climbed(menu, orders, heat, steps, room, device, rng)
    return ids[np.arange(pool.nodes), choices], orders


def rehearse(nodes: int, room: int, device: Device) -> None:
    """A search of no orders, which only compiles the usual program."""
    size = padded_nodes(nodes)
    candidates, scores = (
        np.zeros((size, FEWEST_CANDIDATES), np.int32),
        np.zeros((size, MENU_SIZE + 1)),
    )
    menu = Menu(candidates, candidates.astype(np.uint64), scores, np.zeros(size, np.int32))  # type: ignore[arg-type]
    none: Any = np.zeros((0, nodes))
    _climbed(menu, none, none, 0, room, device, np.random.default_rng(0))


def _climbed(
    menu: Menu,
    orders: Orders,
    heat: Float32[np.ndarray, "pop node"],
    steps: int,
    room: int,
    device: Device,
    rng: np.random.Generator,
) -> list[Any]:
    shape, used = (room, len(menu.scores)), tuple(map(slice, orders.shape))
    all_orders, all_heat = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    all_orders[used], all_heat[used] = orders, heat
    given = menu, all_orders, all_heat, rng.integers(2**32, size=room, dtype=np.uint32)
    found = traces.call(device, climb, (*given, len(orders), steps), device.at_once(room))
    return [part[used] for part in jax.device_get(found)]


def draw_heat(
    best: Members, gain_per_node: float, count: int, rng: np.random.Generator
) -> Float32[np.ndarray, "pop node"]:
    """From mild up to what a node's parents are worth, over the whole graph or a few patches."""
    hottest = np.clip(gain_per_node, 2 * _MILD, 2.0**40)
    levels = _MILD * (hottest / _MILD) ** rng.random(count)
    heat = np.repeat(levels[:, None], len(best), axis=1)
    for row in np.flatnonzero(rng.random(count) < _LOCAL_SHARE):
        heat[row] = np.where(_patches(best, rng), _LOCAL_BOOST * levels[row], _COOL)
    return heat.astype(np.float32)


def _patches(graph: Members, rng: np.random.Generator) -> Bool[np.ndarray, "node"]:
    """A few random nodes, and some of those up to three arcs away."""
    child, parent = arcs_of(graph)
    ends, others = np.concatenate([child, parent]), np.concatenate([parent, child])
    hot = rng.random(len(graph)) < _SEED_SHARE
    hot[rng.integers(len(graph))] = True
    for _ in range(rng.integers(1, 4)):
        hot[others[hot[ends] & (rng.random(len(ends)) < _SPREAD)]] = True
        if hot.sum() > _MOST_HOT_SHARE * len(graph):
            break
    return hot
