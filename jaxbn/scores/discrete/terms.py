"""The look-up tables that scores are made of, worked out on the host for one table."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias, cast

import numpy as np
from jaxtyping import Float64, Int64

from jaxbn._runtime.padding import bucket, pad_nodes
from jaxbn.data.table import Table
from jaxbn_kernels._runtime.spreading import to_device
from jaxbn_kernels.scores.family_score import (
    Complexity,
    FamilyScore,
    Fit,
    Price,
    SetFit,
    Shape,
    WeightedTerms,
    score_of_sums,
    set_term,
)

Values: TypeAlias = Float64[np.ndarray, "*shape"]


def most_rows(table: Table) -> int:
    return max(2, math.ceil(table.rows_for_child.max()))


def score_quantum(table: Table) -> float:
    """The finest step at which float64 still adds scores of 16 times the empty graph's exactly."""
    rows = most_rows(table)
    largest = rows * math.fsum(np.log([rows, *table.states]))
    return _power_of_two_above(16 * largest) / 2**53


def on_grid(values: Values, quantum: float) -> Values:
    return np.rint(values / quantum) * quantum


def possible_counts(table: Table) -> Values:
    """0, 1, 2, ... up to the rows, with the last repeated to fill a bucket."""
    rows = most_rows(table)
    return np.arange(bucket(max(rows + 1, 1024)), dtype=np.float64).clip(max=rows)


def weight_unit(table: Table) -> Any:
    """As kernels take it."""
    return None if table.sampling_weights is None else np.float64(table.weight_unit)


def set_fit(table: Table, cell_cost: float = 0.0) -> SetFit:
    """The log-likelihood, less `cell_cost` times 1 + ln(N) / 4 for each cell that has rows."""
    rows = most_rows(table)
    unit = _power_of_two_above(rows * math.log(rows / table.weight_unit)) / 2**62
    terms: Any
    if table.sampling_weights is None:
        terms = np.rint(set_term(possible_counts(table), cell_cost) / unit).astype(np.int64)
    else:
        terms = WeightedTerms(weight_unit(table), np.float64(cell_cost))  # type: ignore[arg-type]
    return SetFit(terms, np.float64(unit))  # type: ignore[arg-type]


def price(table: Table, per_parameter: float | Values) -> Price:
    return Price(pad_nodes(np.full(table.nodes, per_parameter, np.float64)))  # type: ignore[arg-type]


def family_score(
    table: Table, fit: Fit, complexity: Complexity, prior: float | Values = 0.0
) -> FamilyScore:
    """On the device. `prior` is what a family pays for its number of parents."""
    quantum = np.float64(score_quantum(table))
    prior = pad_nodes(on_grid(np.full(table.nodes, prior, np.float64), quantum))
    return to_device(FamilyScore(fit, complexity, prior, quantum))  # type: ignore[arg-type]


def likelihood(table: Table) -> FamilyScore:
    return family_score(table, set_fit(table), price(table, 0))


def score_of_tables(
    score: FamilyScore, tables: Sequence[Any], parents: Int64[np.ndarray, "node"]
) -> float:
    """Of a graph's whole tables of counts, under a `SetFit`, without the large counting program."""
    terms = np.asarray(cast(SetFit, score.fit).terms)
    sums = np.array([[terms[own].sum(), terms[own.sum(1)].sum()] for own in tables])
    q, r = (pad_nodes(sizes, 1) for sizes in np.array([own.shape for own in tables], float).T)
    shape: Any = np.arange(len(q), dtype=np.int32), r, q, pad_nodes(parents.astype(np.int32))
    return float(np.asarray(score_of_sums(score, *map(pad_nodes, sums.T), Shape(*shape))))


def _power_of_two_above(value: float) -> float:
    return math.ldexp(1, math.frexp(value)[1])
