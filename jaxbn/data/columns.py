"""One column as codes and labels."""

from collections.abc import Hashable
from typing import TypeAlias

import numpy as np
import pandas as pd
from jaxtyping import Integer

from jaxbn.errors import InputError

Column: TypeAlias = tuple[Integer[np.ndarray, "row"], list[Hashable]]  # codes, with -1 for missing


def factorize(name: Hashable, column: pd.Series) -> Column:
    try:
        codes, values = pd.factorize(column, sort=True)
    except TypeError as error:
        raise InputError(f"the cells of column {name!r} cannot be states: {error}") from None
    labels: list[Hashable] = values.tolist()
    codes = codes.astype(np.min_scalar_type(-len(labels) - 1))
    if "" in labels:
        return without_unused(np.where(codes == labels.index(""), -1, codes), labels)
    return codes, labels


def without_unused(codes: Integer[np.ndarray, "row"], labels: list[Hashable]) -> Column:
    used = np.bincount(codes[codes >= 0], minlength=len(labels)) > 0
    kept = [label for label, keep in zip(labels, used, strict=True) if keep]
    return recoded(codes, (np.cumsum(used) - 1).astype(codes.dtype)), kept


def recoded(
    codes: Integer[np.ndarray, "row"], new_code: Integer[np.ndarray, "state"]
) -> Integer[np.ndarray, "row"]:
    """A missing cell stays missing: its -1 picks the -1 at the end."""
    return np.pad(new_code, (0, 1), constant_values=-1)[codes]
