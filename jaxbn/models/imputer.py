"""A table's missing cells, filled in and redrawn under a graph."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Bool, Integer

from jaxbn._runtime.devices import Device
from jaxbn._runtime.padding import bucket, pad_nodes, padded_nodes
from jaxbn.data.gaps import ready_to_fill
from jaxbn.data.table import Table
from jaxbn.errors import InputError
from jaxbn.graphs.families import Members, arcs_of
from jaxbn.models.flat_tables import layout_of, room_for
from jaxbn_kernels._runtime.spreading import to_device
from jaxbn_kernels.models.imputation import Gaps, Links, Tables, gibbs_sweeps
from jaxbn_kernels.types import RandomKey

MOST_CELLS = 2**29  # in the rows that have a gap
PRIOR_ROWS = 3.0  # in each configuration of the parents, spread as the child's frequencies are
_MOST_TABLE_CELLS, _LOTS_AT_ONCE = 2**16, 256
_MOST_STATES_WEIGHED_ALONE = 32


class Imputer:
    """`table` is the latest completion. At first each gap is drawn from its column alone."""

    def __init__(self, observed: Table, device: Device, rng: np.random.Generator) -> None:
        assert observed.gaps is not None
        has_gap, weights = observed.gaps.any(0), observed.repeats
        if (size := int(weights[has_gap].sum()) * observed.nodes) > MOST_CELLS:
            raise InputError(
                f"the rows with missing cells have {size:,} cells in all, and the limit for "
                f"filling them in is {MOST_CELLS:,}; set the option `missing` to 'drop' or 'state'"
            )
        table, whole = ready_to_fill(observed), np.count_nonzero(~has_gap)
        self._whole, self._open = slice(whole), slice(whole, None)
        self.table, self._is_observed = replace(table, gaps=None), np.logical_not(table.gaps)  # type: ignore[arg-type]
        missing = ~self._is_observed[:, self._open]
        self._priors, self._shares, self._rng, self._device = [], [], rng, device
        for node, (codes, gaps) in enumerate(zip(observed.codes, observed.gaps, strict=True)):
            seen = np.bincount(codes, weights * ~gaps, observed.states[node])
            self._priors.append(PRIOR_ROWS * (seen + 1) / (seen + 1).sum())
            seen += not seen.any()  # a replicate may have no value of the column
            self._shares.append(seen / seen.sum())
            self._draw_alone(self.table.codes, node)
        counted = np.zeros((padded_nodes(observed.nodes), bucket(missing.shape[1], 2, 1024)), bool)
        masks = self.table.masks
        self._size = slice(observed.nodes), slice(missing.shape[1])
        counted[self._size] = True if masks is None else masks[:, self._open]
        self._missing = missing & observed.is_informative[:, None]
        self._counted, self._blocks = to_device(counted), dict[bytes, Gaps]()

    def _draw_alone(self, codes: Integer[np.ndarray, "node row"], node: int) -> None:
        missing, shares = ~self._is_observed[node], self._shares[node]
        codes[node, missing] = self._rng.choice(len(shares), missing.sum(), p=shares)

    def _gaps_without(self, spared: Bool[np.ndarray, "node"]) -> Gaps:
        if (key := spared.tobytes()) not in self._blocks:
            blocks = _blocks(self._missing, spared, self._counted.shape[1], self._device)
            self._blocks = {key: to_device(blocks)}
        return self._blocks[key]

    def where_observed(self, families: Members) -> Table:
        """A row counts for a node only if no member of the node's family was missing there."""
        masks = self._is_observed.copy()
        for child, parent in zip(*arcs_of(families), strict=True):
            masks[child] &= self._is_observed[parent]
        return replace(
            self.table, masks=masks if self.table.masks is None else masks & self.table.masks
        )

    def redraw(self, key: RandomKey, graph: Bool[np.ndarray, "node node"], sweeps: int) -> None:
        table = self.table
        families = [self._family(graph, child) for child in range(table.nodes)]
        layout, ends = layout_of([family[::-1] for family in families], table.states)
        room = room_for(int(ends[-1]), table.nodes)
        counts, prior = np.zeros(room, np.int32), np.ones(room)
        first_of_row = np.arange(room, dtype=np.int32)
        places, links = np.zeros(self._counted.shape, np.int32), []
        for child, family in enumerate(families):
            first, shape = layout.first[child], table.states[family]
            own, size = slice(first, ends[child]), ends[child] - first
            cell = np.ravel_multi_index(tuple(table.codes[family]), shape.tolist(), order="F")
            weights = table.weights_for(child)[self._whole]
            counts[own] = np.bincount(cell[self._whole], weights, size)
            prior[own] = np.resize(self._priors[child], size)
            first_of_row[own] -= np.arange(size, dtype=np.int32) % shape[0]
            places[child, self._size[1]] = first + cell[self._open]
            links += [(*link, child) for link in zip(family, layout.strides[child], strict=False)]
        parts: Any = counts, prior, first_of_row, pad_nodes(table.states, 1).astype(np.int32)
        # A sweep weighs every state for every gap, which a wide column without arcs is spared.
        is_alone = np.bincount([link[0] for link in links]) + list(map(len, families)) == 2
        spared = is_alone & (table.states > _MOST_STATES_WEIGHED_ALONE)
        gaps = self._gaps_without(spared)
        arguments = places, self._counted, Tables(*parts), _links(links, table.nodes), gaps
        places = np.asarray(gibbs_sweeps(key, *arguments, sweeps))[self._size]
        codes = table.codes.copy()
        codes[:, self._open] = places - first_of_row[places]
        for node in np.flatnonzero(spared).tolist():
            self._draw_alone(codes, node)
        self.table = replace(table, codes=codes)

    def _family(self, graph: Bool[np.ndarray, "node node"], child: int) -> list[int]:
        """The child and its parents, but not the widest if their table would be too large."""
        states = self.table.states.tolist()
        family = [child, *sorted(np.flatnonzero(graph[:, child]).tolist(), key=states.__getitem__)]
        while len(family) > 1 and math.prod(states[node] for node in family) > _MOST_TABLE_CELLS:
            family.pop()
        return family


def _links(links: list[tuple[int, int, int]], nodes: int) -> Links:
    """From (node, stride, table)."""
    node, stride, table = np.array(sorted(links), np.int32).T
    starts = np.searchsorted(node, np.arange(padded_nodes(nodes) + 1)).astype(np.int32)
    spare = 0, bucket(max(len(links), 8 * padded_nodes(nodes))) - len(links)
    return Links(starts, np.pad(table, spare), np.pad(stride, spare))  # type: ignore[arg-type]


def _blocks(
    missing: Bool[np.ndarray, "node row"],
    spared: Bool[np.ndarray, "node"],
    filler: int,
    device: Device,
) -> Gaps:
    """Their shape is the same whichever nodes are spared, so that one program serves."""
    lanes = device.lanes(int(missing.sum(1).max()))
    counts = -(-missing.sum(1) // lanes)
    blocks = bucket(max(int(counts.sum()), 4 * padded_nodes(len(missing))))
    missing, counts = missing & ~spared[:, None], counts * ~spared
    rows = np.full(blocks * lanes, filler, np.int32)
    for start, own in zip((counts.cumsum() - counts) * lanes, missing, strict=True):
        rows[start : start + own.sum()] = np.flatnonzero(own)
    node = np.arange(len(missing)).repeat(counts)
    lots = -(-missing.sum(1) // _LOTS_AT_ONCE) * _LOTS_AT_ONCE
    before = np.arange(len(node)) - (counts.cumsum() - counts)[node]
    first_lot = (lots.cumsum() - lots)[node] + lanes * before
    node, first_lot = (np.resize(part.astype(np.int32), blocks) for part in (node, first_lot))
    return Gaps(node, rows.reshape(blocks, lanes), first_lot, np.int32(counts.sum()))  # type: ignore[arg-type]
