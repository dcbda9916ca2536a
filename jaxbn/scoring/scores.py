"""The scores by name. Each prepares a `FamilyScore` for one table."""

import math
from collections.abc import Callable

import jax
import numpy as np

from jaxbn.data.table import Table
from jaxbn.errors import unknown
from jaxbn.scoring.packing import bucket, pad_nodes
from jaxbn_kernels.scores import FamilyScore, PenalisedLikelihood


def bic(table: Table) -> FamilyScore:
    return penalised_likelihood(table, penalty_weight=1)


SCORES: dict[str, Callable[[Table], FamilyScore]] = {"bic": bic}


def score_name(name: str) -> str:
    if str(name).lower() not in SCORES:
        raise unknown("score", name, SCORES)
    return name.lower()


def penalised_likelihood(table: Table, penalty_weight: float) -> PenalisedLikelihood:
    rows = max(2, int(table.rows_for_child.max()))
    count = np.arange(bucket(max(rows + 1, 1024)), dtype=np.float64).clip(max=rows)
    unit = _power_of_two_above(rows * math.log(rows)) / 2**62
    n_log_n = np.rint(count * np.log(count.clip(min=1)) / unit).astype(np.int64)
    price = penalty_weight * np.log(table.rows_for_child.clip(min=1)) / 2
    parts = n_log_n, np.float64(unit), pad_nodes(price), np.float64(score_quantum(table))
    return PenalisedLikelihood(*jax.device_put(parts))


def score_quantum(table: Table) -> float:
    """The finest step at which float64 still adds scores of 16 times the empty graph's exactly."""
    rows = max(2, int(table.rows_for_child.max()))
    largest = rows * math.fsum(np.log([rows, *table.states]))
    return _power_of_two_above(16 * largest) / 2**53


def _power_of_two_above(value: float) -> float:
    return math.ldexp(1, math.frexp(value)[1])
