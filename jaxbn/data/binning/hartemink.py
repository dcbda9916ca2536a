"""Hartemink's (2001) binning: merge fine ranges, losing the least mutual information."""

from collections.abc import Hashable, Mapping

import numpy as np
from jaxtyping import Float64

from jaxbn.data.columns import Column, Columns, Weights, recoded
from jaxbn.data.ranges import ranges_of
from jaxbn.data.schema import Cut
from jaxbn.errors import InputError

MOST_PAIR_CELLS = 2**26
_MOST_PARTNER_STATES = 128


def fine_bins(bins: int) -> int:
    return max(20, 2 * bins)


def merge_ranges(
    columns: Columns,
    cuts: dict[Hashable, list[Cut]],
    bins: Mapping[Hashable, int],
    weights: Weights | None,
) -> None:
    """The columns in `bins` take turns to lose a cut point, until each has its number of ranges.

    This changes `columns` and `cuts` in place.
    """
    names = [
        name
        for name, (_, labels) in columns.items()
        if name in bins or 1 < len(labels) <= _MOST_PARTNER_STATES
    ]
    names.sort(key=lambda name: name not in bins)
    sizes = np.array([len(columns[name].labels) for name in names])
    first = sizes.cumsum() - sizes
    counts = _pair_counts([columns[name] for name in names], len(bins), weights)
    # For each column, the first fine range of each of its ranges. That one holds their counts.
    starts = [list(range(len(cuts[name]) + 1)) for name in names[: len(bins)]]
    while turns := [own for own, kept in enumerate(starts) if len(kept) > bins[names[own]]]:
        for own in turns:
            rows = first[own] + np.array(starts[own])
            place = int(_losses(counts[rows], first).argmin())
            keeps, goes = rows[place : place + 2]
            counts[keeps] += counts[goes]
            counts[:, keeps] += counts[:, goes]
            counts[:, goes] = 0
            del starts[own][place + 1]
    for name, kept in zip(names, starts, strict=False):
        (codes, labels), fine = columns[name], len(cuts[name]) + 1
        is_start = np.isin(np.arange(len(labels)), kept) | (np.arange(len(labels)) >= fine)
        cuts[name] = [cuts[name][start - 1] for start in kept[1:]]
        merged = recoded(codes, (is_start.cumsum() - 1).astype(codes.dtype))
        columns[name] = Column(merged, ranges_of(cuts[name]) + labels[fine:])


def _pair_counts(
    columns: list[Column], measured: int, weights: Weights | None
) -> Float64[np.ndarray, "range state"]:
    """Joint counts of the first `measured` columns with every other, where both are known."""
    ends = np.cumsum([0, *(len(labels) for _, labels in columns)])
    if ends[measured] * ends[-1] > MOST_PAIR_CELLS:
        raise InputError(
            f"{measured:,} columns of measurements are too many for Hartemink's binning, "
            "which compares every pair; set the option `binning` to 'quantile'"
        )
    counts = np.zeros((ends[measured], ends[-1]))
    for own, (codes, labels) in enumerate(columns[:measured]):
        shifted, height = codes.astype(np.intp) + 1, len(labels) + 1
        for other, (theirs, states) in enumerate(columns[own + 1 :], own + 1):
            cell = theirs.astype(np.intp) * height + (shifted + height)
            pair = np.bincount(cell, weights, (len(states) + 1) * height).reshape(-1, height)
            counts[ends[own] : ends[own + 1], ends[other] : ends[other + 1]] = pair[1:, 1:].T
    among_measured = counts[:, : len(counts)]
    among_measured += among_measured.T
    return counts


def _losses(
    counts: Float64[np.ndarray, "range state"], first: Weights
) -> Float64[np.ndarray, "cut"]:
    """Rows times the mutual information that is lost with each cut point."""

    def gain_from_merging(parts: Float64[np.ndarray, "range part"]) -> Float64[np.ndarray, "cut"]:
        apart, merged = (
            (n * np.log(n.clip(min=1e-300))).sum(1) for n in (parts, parts[1:] + parts[:-1])
        )
        return merged - apart[1:] - apart[:-1]

    return gain_from_merging(np.add.reduceat(counts, first, axis=1)) - gain_from_merging(counts)
