"""Cells read as numbers, however a locale or a spreadsheet writes them."""

from collections.abc import Hashable, Sequence
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Bool, Float64

from jaxbn.data.readers.cells import CellArray

Numbers = Float64[np.ndarray, "cell"]

_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)$"
_RESPELLINGS = (
    ("\u2212", "-"),
    (r"^\((.*)\)$|^(.*\d)-$", r"-\1\2"),  # as accounts write a loss
    (r"^(-?)[$€£¥] ?| ?[$€£¥%]$", r"\1"),
    (r"(\d) (\d{3})(?: (\d{3}))?", r"\1\2\3"),
)
_COMMA_GROUPS = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
_POINT_GROUPS = r"^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$"


def as_numbers(
    cells: CellArray | Sequence[Hashable], decimal: str | None = None
) -> tuple[Numbers, Bool[np.ndarray, "cell"]]:
    """The numbers, with NaN for a missing cell or a text, and which cells are texts.

    `decimal` settles whether 1,234 is about one or about a thousand, where no other cell does.
    Without it, that is about a thousand. A duration is its seconds.
    """
    texts = _as_arrow(cells)
    if not (pa.types.is_string(texts.type) or pa.types.is_large_string(texts.type)):
        return _floats(texts), np.zeros(len(texts), bool)
    try:
        return _floats(texts), np.zeros(len(texts), bool)
    except pa.ArrowInvalid:
        texts = _in_plain_form(texts, decimal)
    is_number = pc.match_substring_regex(texts, _NUMBER)
    is_text = np.asarray(pc.invert(is_number).fill_null(False))
    return _floats(pc.if_else(is_number, texts, None)), is_text


def _as_arrow(cells: CellArray | Sequence[Hashable]) -> Any:
    if (
        not isinstance(cells, pa.ChunkedArray)
        and getattr(cells, "dtype", np.dtype("O")).kind in "fiu"
    ):
        return pa.array(cells, from_pandas=True)
    if isinstance(cells, pa.ChunkedArray):
        return cells
    if len(cells) and isinstance(cells[0], timedelta):
        return pa.array(pd.to_timedelta(list(cells)).total_seconds())
    if set(map(type, cells)) <= {int, float}:
        return pa.array(np.array(cells, np.float64))
    return pa.array(map(str, cells), pa.large_string())


def _floats(cells: Any) -> Numbers:
    return np.asarray(cells.cast(pa.float64(), safe=False))


def _in_plain_form(texts: Any, decimal: str | None) -> Any:
    def any_has(pattern: str, among: Any) -> bool:
        return bool(pc.any(pc.match_substring_regex(among, pattern)).as_py())

    if any_has(r"[$%(]|-$|[^\0-\x7f]", texts):
        texts = pc.utf8_normalize(texts, "NFKC")
        for pattern, plain in _RESPELLINGS:
            texts = pc.replace_substring_regex(texts, pattern, plain)
    commas = texts.filter(pc.match_substring(texts, ","))
    if len(commas) == 0:
        return texts
    if not pc.all(pc.match_substring_regex(commas, _COMMA_GROUPS)).as_py():
        decimal = ","
    elif any_has(r"\.|,.*,", commas) or decimal is None:
        decimal = "."
    if decimal != ",":
        return pc.replace_substring(texts, ",", "")
    is_grouped = pc.match_substring_regex(texts, _POINT_GROUPS)
    texts = pc.if_else(is_grouped, pc.replace_substring(texts, ".", ""), texts)
    return pc.replace_substring(texts, ",", ".")
