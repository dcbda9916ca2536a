"""Delimited text files, read as they were written: every cell is a label."""

import csv
import gzip
import io
import unicodedata
import zlib
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from jaxbn.errors import InputError, listed, warn

SEPARATORS = ",;\t|"
MOST_BYTES = 2**33
_HEAD_BYTES = 2**22
_HEAD_RECORDS = 200


class _Layout(NamedTuple):
    separator: str
    titles: list[list[str]]  # the records above the header
    header: list[str]


def read_csv(path: Path) -> pd.DataFrame:
    """A frame of text categories, in which an empty cell is missing."""
    content = _read_bytes(path)
    try:
        layout = _find_layout(content)
        frame = pd.read_csv(
            io.BytesIO(content),
            sep=layout.separator,
            header=None,
            names=range(len(layout.header)),
            skiprows=len(layout.titles),
            dtype=object,  # "category" would read 007 and 7 as one number
            na_filter=False,
            skipinitialspace=True,
            encoding="utf-8-sig",
        )
        return _tidy(frame.iloc[1:], layout)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV in UTF-8") from None
    except (pd.errors.ParserError, csv.Error, InputError) as error:
        reason = str(error).removeprefix("Error tokenizing data. C error: ").strip()
        raise InputError(f"cannot read {path}: {reason}") from None


def _read_bytes(path: Path) -> bytes:
    content = io.BytesIO()
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            while block := file.read(2**24):
                content.write(block)
                if content.tell() > MOST_BYTES:
                    raise InputError(f"{path} holds more than {MOST_BYTES >> 30} GiB of text")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}") from None
    return content.getvalue()


def _find_layout(content: bytes) -> _Layout:
    """The separator that cuts the most records alike, and the header under any title."""
    end = content.find(b"\n", _HEAD_BYTES)
    head = content[: end if end > 0 else None].decode("utf-8-sig")
    if b"\0" in content:
        raise InputError("it holds NUL bytes, so it is not UTF-8 text; save it as CSV in UTF-8")
    readings = {separator: _records(head, separator) for separator in SEPARATORS}
    separator = max(readings, key=lambda separator: _regularity(readings[separator]))
    records = readings[separator]
    extents = [_extent(record) for record in records if _extent(record)]
    if not extents:
        raise InputError("the file is empty")
    width = Counter(extents).most_common(1)[0][0]
    if width == 1 and _is_spaced(head):
        raise InputError("its cells must be separated by commas, semicolons, tabs or bars")
    # A title or a note fills at most half of the table's width.
    start = next(i for i, record in enumerate(records) if _extent(record) > width // 2)
    header = [_clean(name) for name in records[start]]
    header += [""] * (max(map(len, records[start:])) - len(header))
    return _Layout(separator, records[:start], header)


def _is_spaced(head: str) -> bool:
    return all(len(line.split()) != 1 for line in head.splitlines()[:_HEAD_RECORDS])


def _records(text: str, separator: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        return list(islice(reader, _HEAD_RECORDS))
    except csv.Error:  # under the wrong separator, a wide record is one overlong field
        return []


def _regularity(records: list[list[str]]) -> tuple[float, int]:
    """The share of records with the usual width, then that width. One column is a last resort."""
    widths = Counter(len(record) for record in records if _extent(record))
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    return count / widths.total() if width > 1 else 0, width


def _extent(record: list[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return max((i + 1 for i, cell in enumerate(record) if cell.strip()), default=0)


def _tidy(frame: pd.DataFrame, layout: _Layout) -> pd.DataFrame:
    """Trim the cells, drop empty rows and padding, and name the columns."""
    if titles := [" ".join(record).strip() for record in layout.titles if _extent(record)]:
        warn(f"skipped the text above the header: {listed(titles)}")
    frame = pd.DataFrame({place: _trimmed(frame[place]) for place in frame}).dropna(how="all")
    for place, name in enumerate(layout.header):
        if name:
            continue
        column = frame.iloc[:, place]
        is_row_label = place == 0 and column.is_unique
        if column.notna().any() and not is_row_label:
            raise InputError(
                f"column {place + 1} has no name in the header, but holds values "
                f"such as {column.dropna().iloc[0]!r}"
            )
    frame.columns = pd.Index(layout.header)
    frame = frame.loc[:, frame.columns != ""]
    if frame.shape[1] > 1 and len(frame) > 1:
        _check_header(frame)
    return frame


def _clean(cell: str) -> str:
    """Without padding, and with accented letters in one of their two equivalent encodings."""
    return unicodedata.normalize("NFC", cell.strip())


def _trimmed(column: pd.Series) -> pd.Categorical:
    spelling, spellings = pd.factorize(column)
    labels = spellings.map(_clean)
    codes, kept = labels.where(labels != "").factorize(sort=True)
    return pd.Categorical.from_codes(codes[spelling], pd.Index(kept))


def _check_header(frame: pd.DataFrame) -> None:
    """A header whose every name is also a value below it is repeated, or is no header."""
    is_numbered = list(frame.columns) == [str(place) for place in range(frame.shape[1])]
    if not is_numbered and all((column == name).any() for name, column in frame.items()):
        raise InputError(
            f"the names in its first row ({listed(frame.columns, 4)}) also occur as values; "
            "the file needs one header row, and only one (if it has that, rename a column)"
        )
