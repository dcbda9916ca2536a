"""Row weights, which are either counts of equal rows or a survey's sampling weights."""

import math
import re
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float64, Int64

from jaxbn.data.cells import Cells
from jaxbn.data.columns import Column, Columns, counts_of, factorize, kinds_of_rows
from jaxbn.data.limits import MOST_ROWS
from jaxbn.data.measurements.numbers import Numbers, as_numbers
from jaxbn.data.names import Names
from jaxbn.data.options import TableOptions, is_name
from jaxbn.errors import InputError

_COUNT_NAME = re.compile(r"(?i)[\W_]*(n|counts?|cnt|freq|frequency|fweight)[\W_]*")


class RowWeights(NamedTuple):
    """At most one of the two kinds is set."""

    repeats: Int64[np.ndarray, "row"] | None = None
    sampling: Float64[np.ndarray, "row"] | None = None  # at any scale

    @property
    def either(self) -> Any:
        return self.sampling if self.repeats is None else self.repeats

    @property
    def in_rows(self) -> Any:
        """The weights, scaled to add up to the effective number of rows."""
        return self.repeats if self.sampling is None else at_effective_size(self.sampling)

    def only(self, keep: Bool[np.ndarray, "row"]) -> "RowWeights":
        return RowWeights(*(None if own is None else own[keep] for own in self))


def row_weights(cells: Cells, options: TableOptions, factorized: Columns) -> RowWeights:
    """The weights that the options ask for.

    Telling counts from sampling weights may take the codes of the other columns. Those are left in
    `factorized`, so that they are computed only once.
    """
    if options.weights is None:
        if options.weight_kind is not None:
            raise InputError("the option `weight_kind` needs `weights`")
        return RowWeights()
    name = Names(cells.columns).own(options.weights) if is_name(options.weights) else None
    given = for_each_row("the weights", options.weights, cells).array if name is None else None
    column = cells.columns[name] if given is None else given
    weights = _numbers(column, options.decimal or cells.decimal, options.weight_kind == "counts")
    kind = options.weight_kind or _kind_of(weights, name, cells, factorized)
    if kind == "sampling":
        return RowWeights(sampling=weights / (weights.max(initial=0) or 1))
    if (total := weights.sum()) > MOST_ROWS:
        raise InputError(
            f"the weights add up to {total:,.0f}, and the limit is {MOST_ROWS:,} rows; if they are "
            "a survey's weights, set the option `weight_kind` to 'sampling'"
        )
    return RowWeights(repeats=weights.astype(np.int64))


def _numbers(cells: Any, decimal: str | None, are_counts: bool) -> Numbers:
    ((codes, labels),) = factorize({"the weights": cells}).values()
    numbers = np.append(as_numbers(labels, decimal)[0], np.nan)
    is_valid = (
        (numbers >= 0) & (numbers < np.inf) & ((numbers == np.floor(numbers)) | (not are_counts))
    )
    if not (fits := is_valid[codes]).all():
        row = int(fits.argmin())
        raise InputError(
            f"{'counts must be whole' if are_counts else 'weights must be'} numbers of 0 or more, "
            f"but row {row + 1} of the data has "
            f"{labels[codes[row]] if codes[row] >= 0 else 'no weight'}"
        )
    return numbers[codes]


def _kind_of(weights: Numbers, name: Hashable, cells: Cells, factorized: Columns) -> str:
    """Guess whether the weights are counts or sampling weights, or ask the user."""
    if (weights != np.floor(weights)).any():
        return "sampling"
    if (
        weights.max(initial=0) <= 1  # both kinds then give the same result
        or _COUNT_NAME.fullmatch(str(name))
        or _is_table_of_counts(weights, name, cells, factorized)
    ):
        return "counts"
    raise InputError(
        "the weights are whole numbers, so they could be counts or sampling weights; set the "
        "option `weight_kind` (--weight-kind) to 'counts' if a weight of 3 means three equal rows, "
        "or to 'sampling' if each row is one answer in a survey"
    )


def _is_table_of_counts(
    weights: Numbers, name: Hashable, cells: Cells, factorized: Columns
) -> bool:
    """Whether each row is a distinct combination of values, and its weight a frequency.

    The rows of a wide survey all differ too, so distinct rows are not enough.
    """
    rows, columns = len(weights), list[Column]()
    for other in (others := [other for other in cells.columns if other != name]):
        try:
            column = factorized[other] = factorize({other: cells.columns[other]})[other]
        except InputError:  # refused later, unless it is left out
            continue
        if len(column.labels) < rows or len(others) == 1:  # not an identifier
            columns.append(Column(column.codes.astype(np.int64) + 1, ["", *column.labels]))
    if len(kinds_of_rows(((own.codes, len(own.labels)) for own in columns), rows)[0]) < rows:
        return False
    shares = [counts_of(own, None) / rows for own in columns]
    # The rows fill the grid of combinations, or a sample this large would have had duplicates.
    log_grid = sum(math.log(np.count_nonzero(own)) for own in shares)
    log_collisions = math.log(rows * rows / 2) + sum(math.log(own @ own) for own in shares)
    if log_grid <= math.log(2 * rows) or log_collisions > math.log(3):
        return True
    # Or most weights are 1, and the larger ones are few or fall on the most likely rows.
    is_repeated, is_single = weights > 1, weights == 1
    if is_single.sum() <= is_repeated.sum():
        return False
    usual = np.sum(
        [np.log(own[column.codes]) for own, column in zip(shares, columns, strict=True)], 0
    )
    lead = usual[is_repeated].mean() - usual[is_single].mean()
    is_slight = weights @ weights <= 1.05 * weights.sum()
    return bool(is_slight or lead > 3 * usual.std() / math.sqrt(is_repeated.sum()))


def at_effective_size(weights: Float64[np.ndarray, "row"]) -> Float64[np.ndarray, "row"]:
    """Scaled to add up to Kish's (1965) effective sample size, (sum w)^2 / sum w^2."""
    return weights * (math.fsum(weights) / math.fsum(weights**2))


def for_each_row(what: str, values: Any, table: Cells) -> pd.Series:
    """Check that values passed beside the table line up with its rows."""
    if np.ndim(values) != 1 or len(values) != table.rows:
        raise InputError(f"{what} must have one value for each of the {table.rows:,} rows")
    is_labelled = isinstance(values, pd.Series) and table.index is not None
    if is_labelled and not values.index.equals(table.index):
        raise InputError(f"the index of {what} is not the table's; align them, or pass an array")
    return pd.Series(np.asarray(values))
