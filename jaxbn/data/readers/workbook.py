"""Reading a sheet of Excel or OpenDocument, by converting it to CSV text."""

import csv
import io
import zipfile
from collections.abc import Callable
from functools import partial
from typing import Any

from jaxbn.data.cells import Content
from jaxbn.data.limits import check_bytes, check_size
from jaxbn.data.names import Names
from jaxbn.errors import InputError, listed, warn

ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_OPEN_DOCUMENT = b"application/vnd.oasis.opendocument"
_MAIN_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


def is_workbook(content: Content) -> bool:
    if not (content[:4] == ZIP and zipfile.is_zipfile(io.BytesIO(content))):
        return content[:4] == _OLD_EXCEL
    parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
    check_bytes(sum(part.file_size for part in parts))
    return any(part.filename in _MAIN_PARTS for part in parts)


def read_sheet(content: Content, name: str | None) -> bytes:
    import python_calamine as calamine

    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        is_excel = _OPEN_DOCUMENT not in content[:200]  # the other kind does not list merged cells
        sheet = _choose(
            workbook, partial(workbook.get_sheet_by_name, load_merged_cells=is_excel), name
        )
        check_size(sheet.total_height, sheet.total_width)
        rows = sheet.to_python(skip_empty_area=False)
    except calamine.CalamineError as error:
        raise InputError(f"the workbook does not open: {error}") from None
    # A cell that spans several rows holds the value of each.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if is_excel else ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_shown, row) for row in rows)
    return text.getvalue().encode()


def _choose(workbook: Any, sheet_named: Callable[[Any], Any], name: str | None) -> Any:
    if name is not None:
        return sheet_named(Names(workbook.sheet_names, "sheet").own(name))
    shown = [
        about.name for about in workbook.sheets_metadata if str(about.visible).endswith(".Visible")
    ]
    filled = [sheet for sheet in map(sheet_named, shown) if sheet.height]
    if not filled:
        raise InputError("the workbook is empty")
    # The others tend to be notes, a code book or a summary.
    largest = max(filled, key=lambda sheet: sheet.height * sheet.width)
    if others := [sheet.name for sheet in filled if sheet is not largest]:
        warn(
            f"read the sheet {largest.name!r}, which is the largest; to read "
            f"{listed(others)} instead, set the option `sheet`"
        )
    return largest


def _as_shown(cell: object) -> object:
    """A workbook stores whole numbers as floats."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
