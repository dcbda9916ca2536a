"""How the rows of a table with missing cells are laid out while those cells are filled in."""

from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Integer

from jaxbn.data.table import Table

_STRATA = 4  # of sampling weights


def ready_to_fill(observed: Table) -> Table:
    """A copy with the whole rows first. Each of the others stands once for each time that it
    counts, so that each copy is drawn by itself.
    """
    assert observed.gaps is not None
    has_gap, weights = observed.gaps.any(0), observed.repeats
    rows = np.append(np.flatnonzero(~has_gap), np.flatnonzero(has_gap).repeat(weights[has_gap]))
    own = None if observed.weights is None else np.where(has_gap, 1, weights)[rows]
    return observed.with_rows(rows, own)


def values_in_gaps(observed: Table, whole: Table) -> Integer[np.ndarray, "gap"]:
    """What the missing cells were filled in with."""
    return whole.codes[ready_to_fill(observed).gaps]


def with_values_in_gaps(observed: Table, values: Integer[np.ndarray, "gap"]) -> Table:
    table = ready_to_fill(observed)
    table.codes[table.gaps] = values
    return replace(table, gaps=None)


def with_weights_as_a_column(table: Table) -> Table:
    """A row's weight says what kind of row it is, and so what its gaps may hide.

    The cells are thus drawn as the sample has them, and the weights then lead to the population.
    """
    weights = table.sampling_weights
    assert weights is not None
    cuts = np.unique(np.quantile(weights, np.arange(1, _STRATA) / _STRATA, method="lower"))
    found, strata = np.unique(cuts.searchsorted(weights), return_inverse=True)
    codes, masks, gaps = (
        None if part is None else np.vstack([part, np.full(table.rows, last, part.dtype)])
        for part, last in ((table.codes, strata), (table.masks, True), (table.gaps, False))
    )
    names, labels = [*table.names, object()], [*table.labels, found.tolist()]
    parts: Any = {"codes": codes, "masks": masks, "gaps": gaps, "sampling_weights": None}
    return replace(table, names=names, labels=labels, **parts)


def without_weights_column(observed: Table, filled: Table) -> Table:
    return replace(ready_to_fill(observed), codes=filled.codes[:-1], gaps=None)
