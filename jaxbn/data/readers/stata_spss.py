"""Reading Stata and SPSS files, with their value labels, missing values and dates."""

import codecs
import io
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from jaxbn.data.cells import CellArray, Cells, Content, plain_numbers
from jaxbn.data.limits import MOST_CELLS, MOST_ROWS, check_size
from jaxbn.data.names import cleaned, spelling
from jaxbn.errors import InputError, listed, warn

# Before Stata 13, a file starts with its release (104 to 115), its byte order, a 1 and a 0.
_MARKS = {
    "Stata": re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\0"),
    "SPSS": re.compile(rb"\$FL[23]@|\$FL[23].{60}(?:[\2\3]\0\0\0|\0\0\0[\2\3])", re.DOTALL),
}
# A date is a number with a display format, which tells from when it counts and in what steps.
_CALENDARS = {
    r"%-?t?d": ("1960-01-01", "D"),
    r"%-?t[cC]": ("1960-01-01", "ms"),
    r"%-?tm": ("1960-01", "M"),
    r"%-?tq": ("1960-01", "3M"),
    r"%-?th": ("1960-01", "6M"),
    r"[AEJS]?DATE|YMDHMS|QYR|MOYR|WKYR": ("1582-10-14", "s"),
}
_MOST_HEADER_BYTES = 2**26
_FIRST_DAY, _LAST_DAY = np.datetime64("0001-01-01"), np.datetime64("9999-12-31")

_WIDEST_SCALE = 20
_QUANTITY = re.compile(r"(?i)\d|\b(more|less|over|under|above|below|most|very|extremely|always)\b")


def program_of(content: Content) -> str | None:
    """ "Stata" or "SPSS" if that program wrote the file, and otherwise None."""
    return next((program for program, mark in _MARKS.items() if mark.match(content)), None)


def read_variables(content: Content, program: str, encoding: str | None) -> Cells:
    import pyreadstat

    def read(**options: Any) -> Any:
        reader: Any = pyreadstat.read_dta if program == "Stata" else pyreadstat.read_sav
        spelt = encoding and codecs.lookup(encoding).name.replace("_", "-")  # as iconv knows it
        try:
            return reader(file, encoding=spelt, disable_datetime_conversion=True, **options)
        except MemoryError:
            raise
        except Exception as error:  # beside its own errors, whatever it trips over in a bad file
            if isinstance(error, UnicodeError) or "encoding" in str(error):
                raise InputError(
                    f"it is damaged, or needs the option `encoding`: {error}"
                ) from None
            raise _damaged(program, error) from None

    # The labels come last in Stata's files, and pyreadstat leaves out those that it cannot read.
    if content[:1] == b"<" and b"</stata_dta>" not in content[-4096:]:
        raise _damaged(program, "its end is missing")
    if program == "SPSS" and _crashes_the_reader(content):
        raise _damaged(program, "its list of variables and labels cannot be read")
    file = io.BytesIO(content)
    about = read(metadataonly=True)[1]
    check_size(about.number_rows or 0, about.number_columns)
    if not all(about.column_names):
        raise _damaged(program, "a variable has no name")
    file.seek(0)
    # An SPSS file need not say how many rows it has.
    most_rows = min(MOST_ROWS, MOST_CELLS // max(about.number_columns, 1))
    frame, about = read(row_limit=0 if about.number_rows else most_rows + 1)
    check_size(*frame.shape)
    sets = about.variable_to_label
    if lost := [name for name in sets if sets[name] not in about.value_labels]:
        warn(f"the file names value labels for {listed(lost)}, but lacks them: it may be cut short")
    columns = [_column(values, name, about) for name, values in frame.items()]
    cells = Cells.of([cleaned(str(name)) for name in frame.columns], columns)
    markers = {
        name: _non_answers(column, about.variable_value_labels.get(variable, {}))
        for variable, (name, column) in zip(frame.columns, cells.columns.items(), strict=True)
    }
    return cells._replace(markers=markers)


def _damaged(program: str, cause: object) -> InputError:
    return InputError(f"the {program} file is damaged or cut short: {cause}")


def _crashes_the_reader(content: Content) -> bool:
    """Try the header in a subprocess: SPSS labels that belong to no variable crash pyreadstat."""
    trial = (
        "import io, sys, pyreadstat\n"
        "file = io.BytesIO(sys.stdin.buffer.read())\n"
        "pyreadstat.read_sav(file, metadataonly=True, output_format='dict')"
    )
    command = [sys.executable, "-P", "-c", trial]
    done = subprocess.run(command, input=content[:_MOST_HEADER_BYTES], capture_output=True)
    return done.returncode not in (0, 1)


def _column(values: pd.Series, name: Any, about: Any) -> CellArray:
    """Convert one variable. pyreadstat has made every missing value NaN, except empty text."""
    stored_as = about.readstat_variable_types[name]
    if stored_as == "string":
        values = values.map(cleaned, na_action="ignore").astype(object)
        values = values.where(values != "")
    else:
        values = pd.to_numeric(values)
    if stored_as == "float":  # widened as it is, 1.1 would be 1.100000024
        digits = pa.array(values.to_numpy(np.float32)).cast(pa.string())
        values = pd.Series(digits.cast(pa.float64()).to_numpy())
    if (labelled := _as_labels(values, about.variable_value_labels.get(name, {}))) is not None:
        return labelled
    if stored_as == "string":
        return pa.chunked_array([pa.array(values, pa.large_string(), from_pandas=True)])
    for display, (origin, step) in _CALENDARS.items():
        if re.match(display, about.original_variable_types[name] or ""):
            return _dates(values, np.datetime64(origin), f"timedelta64[{step}]")
    return plain_numbers(values)


def _dates(values: pd.Series, origin: np.datetime64, step: str) -> CellArray:
    """Convert to dates, unless the numbers are too large: then the date format is a mistake."""
    if values.abs().max() < 2**53:
        dates = origin + np.floor(values.to_numpy(float)).astype(step)
        days = dates.astype("datetime64[D]")
        if not ((days < _FIRST_DAY) | (days > _LAST_DAY)).any():
            return pd.Series(dates.astype("datetime64[ms]")).array
    return plain_numbers(values)


def _as_labels(values: pd.Series, labels: Mapping[Any, str]) -> CellArray | None:
    """The value labels as a categorical, in the order of their codes.

    None if the variable is a quantity of which only a few values are labelled.
    """
    is_text = not pd.api.types.is_numeric_dtype(values)
    # Stata's missing values .a to .z have labels too, under their letters.
    labels = {code: text for code, text in labels.items() if isinstance(code, str) == is_text}
    if not labels:
        return None
    seen = values.dropna().unique().tolist()
    unlabelled = [code for code in seen if code not in labels]
    if unlabelled and not (
        is_text or 2 * len(unlabelled) < len(seen) or _is_within_scale(unlabelled, labels)
    ):
        return None
    codes = sorted([*labels, *unlabelled])
    texts = [cleaned(labels.get(code) or "") or spelling(code) for code in codes]
    places = pd.Index(codes).get_indexer(pd.Index(values))
    return pd.Categorical.from_codes(places, pd.Index(_told_apart(texts, codes)))


def _non_answers(cells: CellArray, labels: Mapping[Any, str]) -> list[Hashable]:
    """The labelled codes outside a quantity's range, such as 99 for "refused" on an age.

    "None" for 0 and "90 or older" are still quantities.
    """
    if not labels or not pd.api.types.is_numeric_dtype(getattr(cells, "dtype", object)):
        return []
    seen = pd.Series(cells).dropna().unique().tolist()
    unlabelled = [code for code in seen if code not in labels] or seen
    low, high = min([0, *unlabelled]), max(unlabelled, default=0)
    return sorted(
        int(code) if code % 1 == 0 else code
        for code in seen
        if not low <= code <= high and not _QUANTITY.search(labels[code])
    )


def _is_within_scale(unlabelled: Sequence[float], labels: Mapping[float, str]) -> bool:
    """Whether the unlabelled codes lie within a short scale, such as 1 "never" to 7 "always"."""
    below = [code for code in labels if code < min(unlabelled)]
    above = [code for code in labels if code > max(unlabelled)]
    is_short = bool(below and above) and min(above) - max(below) <= _WIDEST_SCALE
    return is_short and all(code % 1 == 0 for code in unlabelled)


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
