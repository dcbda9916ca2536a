"""Inputs and helpers that several tests of `jaxbn.data` share."""

import io

import pandas as pd

from builders import INPUTS, encode, text_frame, written
from jaxbn.data.options import TableOptions
from jaxbn.data.readers.sources import load

BASE = text_frame("base")
LITRES = pd.read_csv(INPUTS / "continuous_column.csv")
ORDINARY = INPUTS / "ordinary"
DAYS = pd.Series(pd.date_range("2021-01-01", periods=400))
CLEAN = (INPUTS / "base.csv").read_text()
HEADER, *LINES = CLEAN.splitlines()
FINGERPRINT = encode(BASE).fingerprint()


def as_file(folder, **columns):
    return written(folder, pd.DataFrame(columns).to_csv(index=False))


def read(source, **options):
    """The columns as the reader hands them over, before they become states."""
    if isinstance(source, str | bytes):
        source = io.BytesIO(source.encode() if isinstance(source, str) else source)
    columns = load(source, TableOptions.of(**options)).columns
    return pd.DataFrame(
        {name: own.to_pandas() if hasattr(own, "chunks") else own for name, own in columns.items()}
    )


def values(column):
    return [None if pd.isna(value) else value for value in column]


def labels(column):
    return column.cat.categories.tolist()
