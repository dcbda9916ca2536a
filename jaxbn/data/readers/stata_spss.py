"""The files of Stata and SPSS, with their value labels, missing values and dates."""

import codecs
import io
import re
import subprocess
import sys
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from jaxbn.data.limits import MOST_CELLS, MOST_ROWS, check_size
from jaxbn.data.names import cleaned
from jaxbn.data.readers.cells import CellArray, Cells, Content, plain_numbers
from jaxbn.data.readers.value_labels import as_labels, non_answers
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


def program_of(content: Content) -> str | None:
    """The name of the one that wrote it, if either did."""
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
        name: non_answers(column, about.variable_value_labels.get(variable, {}))
        for variable, (name, column) in zip(frame.columns, cells.columns.items(), strict=True)
    }
    return cells._replace(markers=markers)


def _damaged(program: str, cause: object) -> InputError:
    return InputError(f"the {program} file is damaged or cut short: {cause}")


def _crashes_the_reader(content: Content) -> bool:
    """SPSS labels that belong to no variable end the process, so another one tries first."""
    trial = (
        "import io, sys, pyreadstat\n"
        "file = io.BytesIO(sys.stdin.buffer.read())\n"
        "pyreadstat.read_sav(file, metadataonly=True, output_format='dict')"
    )
    command = [sys.executable, "-P", "-c", trial]
    done = subprocess.run(command, input=content[:_MOST_HEADER_BYTES], capture_output=True)
    return done.returncode not in (0, 1)


def _column(values: pd.Series, name: Any, about: Any) -> CellArray:
    """pyreadstat has made every kind of missing value NaN, but for an empty text."""
    stored_as = about.readstat_variable_types[name]
    if stored_as == "string":
        values = values.map(cleaned, na_action="ignore").astype(object)
        values = values.where(values != "")
    else:
        values = pd.to_numeric(values)
    if stored_as == "float":  # widened as it is, 1.1 would be 1.100000024
        digits = pa.array(values.to_numpy(np.float32)).cast(pa.string())
        values = pd.Series(digits.cast(pa.float64()).to_numpy())
    if (labelled := as_labels(values, about.variable_value_labels.get(name, {}))) is not None:
        return labelled
    if stored_as == "string":
        return pa.chunked_array([pa.array(values, pa.large_string(), from_pandas=True)])
    for display, (origin, step) in _CALENDARS.items():
        if re.match(display, about.original_variable_types[name] or ""):
            return _dates(values, np.datetime64(origin), f"timedelta64[{step}]")
    return plain_numbers(values)


def _dates(values: pd.Series, origin: np.datetime64, step: str) -> CellArray:
    """Numbers that no calendar has were given a date's format by mistake."""
    if values.abs().max() < 2**53:
        dates = origin + np.floor(values.to_numpy(float)).astype(step)
        days = dates.astype("datetime64[D]")
        if not ((days < _FIRST_DAY) | (days > _LAST_DAY)).any():
            return pd.Series(dates.astype("datetime64[ms]")).array
    return plain_numbers(values)
