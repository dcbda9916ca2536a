"""Tables past a size limit are refused."""

import gzip

import pyarrow as pa
import pytest

import jaxbn
from builders import INPUTS, encode, written
from data.helpers import BASE, CLEAN
from jaxbn.data import limits


@pytest.mark.parametrize("limit", ["ROWS", "COLUMNS", "CELLS", "STATES", "BYTES"])
def test_limits_hold_for_every_kind_of_file(tmp_path, monkeypatch, limit):
    BASE.to_parquet(tmp_path / "a.parquet")
    BASE.to_excel(tmp_path / "a.xlsx", index=False)
    written(tmp_path, gzip.compress(CLEAN.encode()), "a.csv.gz")
    monkeypatch.setattr(limits, f"MOST_{limit}", 1000 if limit == "BYTES" else 3)
    for data in [*tmp_path.iterdir(), INPUTS / "base.csv", *[BASE] * (limit != "BYTES")]:
        with pytest.raises(jaxbn.InputError, match="limit"):
            encode(data)


def test_too_many_columns_are_refused_before_parsing(tmp_path, monkeypatch):
    monkeypatch.delattr(pa.csv, "read_csv")
    text = "\n".join(",".join(f"{row}{i}" for i in range(10_001)) for row in "abc")
    with pytest.raises(jaxbn.InputError, match="10,001 columns"):
        encode(written(tmp_path, text))
