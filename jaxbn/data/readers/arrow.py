"""Reading Parquet and Feather files, and the frames of Arrow and Polars."""

import re
from pathlib import Path
from typing import Any

import pyarrow as pa

from jaxbn.data.cells import Cells
from jaxbn.data.limits import check_size

_ROW_LABELS = re.compile(r"__index_level_\d+__")  # as pandas stores an unnamed index


def read_parquet(source: Path | pa.Buffer) -> Cells:
    from pyarrow import dataset, parquet

    if isinstance(source, Path):
        parts = dataset.dataset(source, partitioning="hive")
        check_size(parts.count_rows(), len(parts.schema))
        return arrow_cells(parts.to_table())
    about = parquet.read_metadata(pa.BufferReader(source))
    schema = about.schema.to_arrow_schema()
    check_size(about.num_rows, len(schema))
    # Spelt out in every row, labels would take many times the file's size.
    texts = [field.name for field in schema if field.type in (pa.string(), pa.large_string())]
    return arrow_cells(parquet.ParquetFile(pa.BufferReader(source), read_dictionary=texts).read())


def read_feather(source: pa.Buffer) -> Cells:
    from pyarrow import dataset

    file = dataset.IpcFileFormat().make_fragment(source)
    check_size(file.count_rows(), len(file.physical_schema))
    return arrow_cells(file.to_table())


def arrow_cells(table: pa.Table) -> Cells:
    check_size(*table.shape)
    kept = [place for place, name in enumerate(table.column_names) if not _ROW_LABELS.match(name)]
    table = table.select(kept)
    return Cells.of(table.column_names, [_computable(column) for column in table.columns])


def _computable(column: Any) -> Any:
    """Cast Polars' string views to strings, since few of Arrow's functions take them."""
    kind = column.type
    if pa.types.is_dictionary(kind) and kind.value_type == pa.string_view():
        return column.cast(pa.dictionary(pa.int32(), pa.large_string(), kind.ordered))
    return column.cast(pa.large_string()) if kind == pa.string_view() else column
