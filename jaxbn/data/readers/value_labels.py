"""A variable of Stata or SPSS, whose codes may all have labels, or only some of them."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from jaxbn.data.names import cleaned, spelling
from jaxbn.data.readers.cells import CellArray

_WIDEST_SCALE = 20
_QUANTITY = re.compile(r"(?i)\d|\b(more|less|over|under|above|below|most|very|extremely|always)\b")


def as_labels(values: pd.Series, labels: Mapping[Any, str]) -> CellArray | None:
    """In the order of the codes. None if the variable is a quantity with a label or two."""
    is_text = not pd.api.types.is_numeric_dtype(values)
    # Stata's missing values .a to .z have labels too, under their letters.
    labels = {code: text for code, text in labels.items() if isinstance(code, str) == is_text}
    if not labels:
        return None
    seen = values.dropna().unique().tolist()
    bare = [code for code in seen if code not in labels]
    if bare and not (is_text or 2 * len(bare) < len(seen) or _is_within_scale(bare, labels)):
        return None
    codes = sorted([*labels, *bare])
    texts = [cleaned(labels.get(code) or "") or spelling(code) for code in codes]
    places = pd.Index(codes).get_indexer(pd.Index(values))
    return pd.Categorical.from_codes(places, pd.Index(_told_apart(texts, codes)))


def non_answers(cells: CellArray, labels: Mapping[Any, str]) -> list[Hashable]:
    """The codes of a quantity that are labelled as none, such as 99 for "refused" on an age.

    They lie beyond its other values. "None" for 0 and "90 or older" are still quantities.
    """
    if not labels or not pd.api.types.is_numeric_dtype(getattr(cells, "dtype", object)):
        return []
    seen = pd.Series(cells).dropna().unique().tolist()
    bare = [code for code in seen if code not in labels] or seen
    low, high = min([0, *bare]), max(bare, default=0)
    return sorted(
        int(code) if code % 1 == 0 else code
        for code in seen
        if not low <= code <= high and not _QUANTITY.search(labels[code])
    )


def _is_within_scale(bare: Sequence[float], labels: Mapping[float, str]) -> bool:
    """As 2 to 6 are, where 1 is "never" and 7 "always"."""
    below = [code for code in labels if code < min(bare)]
    above = [code for code in labels if code > max(bare)]
    is_short = bool(below and above) and min(above) - max(below) <= _WIDEST_SCALE
    return is_short and all(code % 1 == 0 for code in bare)


def _told_apart(texts: list[str], codes: Sequence[Any]) -> list[str]:
    """Codes that share a label stay different states, such as "other (8)" and "other (9)"."""
    while len(counts := Counter(texts)) < len(texts):
        texts = [
            f"{text} ({code if isinstance(code, str) else spelling(code)})"
            if counts[text] > 1
            else text
            for text, code in zip(texts, codes, strict=True)
        ]
    return texts
