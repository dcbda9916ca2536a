"""Columns as codes and labels."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from jaxtyping import Integer

from jaxbn.errors import InputError

Column: TypeAlias = tuple[Integer[np.ndarray, "row"], list[Hashable]]  # codes, with -1 for missing

_CELLS_AT_ONCE, _COLUMNS_AT_ONCE = 2**17, 64


def factorize(frame: pd.DataFrame) -> dict[Hashable, Column]:
    """States are in sorted order, or in that of a categorical's categories.

    Short columns of one type go through pandas together: a call costs as much as 5000 cells.
    """
    names = frame.columns.tolist()
    columns: dict[Hashable, Column] = {}
    at_once = min(1 + _CELLS_AT_ONCE // len(frame), _COLUMNS_AT_ONCE)
    by_type: dict[object, list[tuple[Hashable, Any]]] = defaultdict(list)
    for name, (_, column) in zip(names, frame.items(), strict=True):
        cells = column.array
        if isinstance(cells, pd.Categorical):
            columns[name] = without_unused(
                cells.codes, np.asarray(cells.categories, object).tolist()
            )
        else:
            # Among objects 1 equals True, so one column's spelling could replace another's.
            by_type[len(by_type) if column.dtype == object else column.dtype].append((name, cells))
    for group in by_type.values():
        for start in range(0, len(group), at_once):
            columns.update(_factorize_together(*zip(*group[start : start + at_once], strict=True)))
    return {name: _without_blank(*columns[name]) for name in names}


def _factorize_together(names: Sequence[Hashable], parts: Sequence[Any]) -> dict[Hashable, Column]:
    try:
        codes, values = type(parts[0])._concat_same_type(parts).factorize()
        labels = np.asarray(values, object).tolist()
        if all(isinstance(label, str) for label in labels):  # pandas sorts a few texts slowly
            order = np.array(sorted(range(len(labels)), key=labels.__getitem__), np.intp)
        else:
            order = pd.factorize(pd.Series(values), sort=True)[0].argsort()
    except TypeError as error:
        raise InputError(f"the cells of column {names[0]!r} cannot be states: {error}") from None
    # Each column gets a run of places: one for a missing cell, then one for each label.
    places = (
        codes.reshape(len(parts), -1) + (1 + (len(labels) + 1) * np.arange(len(parts)))[:, None]
    )
    counts = np.bincount(places.ravel(), minlength=len(parts) * (len(labels) + 1))
    used = counts.reshape(len(parts), -1)[:, 1 + order] > 0
    state = np.full((len(parts), len(labels) + 1), -1, np.min_scalar_type(-len(labels) - 1))
    state[:, 1 + order] = used.cumsum(1) - 1
    return {
        name: (codes, [labels[label] for label in order[own].tolist()])
        for name, codes, own in zip(names, state.take(places), used, strict=True)
    }


def _without_blank(codes: Integer[np.ndarray, "row"], labels: list[Hashable]) -> Column:
    if "" in labels:
        return without_unused(np.where(codes == labels.index(""), -1, codes), labels)
    return codes, labels


def without_unused(codes: Integer[np.ndarray, "row"], labels: list[Hashable]) -> Column:
    used = np.bincount(np.add(codes, 1, dtype=np.intp), minlength=len(labels) + 1)[1:] > 0
    if used.all():
        return codes, labels
    kept = [label for label, keep in zip(labels, used, strict=True) if keep]
    return recoded(codes, (np.cumsum(used) - 1).astype(codes.dtype)), kept


def recoded(
    codes: Integer[np.ndarray, "row"], new_code: Integer[np.ndarray, "state"]
) -> Integer[np.ndarray, "row"]:
    """A missing cell stays missing: its -1 picks the -1 at the end."""
    return np.concatenate([new_code, [-1]], dtype=new_code.dtype).take(codes)
