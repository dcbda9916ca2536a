"""The largest table that is accepted. Readers check these before they allocate."""

from jaxbn.errors import InputError

MOST_COLUMNS = 10_000
MOST_ROWS = 50_000_000  # also of the weights' sum
MOST_CELLS = 2**32
MOST_STATES = 20_000_000  # of all columns together
MOST_BYTES = 2**33


def is_within_limits(rows: int, columns: int) -> bool:
    return rows <= MOST_ROWS and columns <= MOST_COLUMNS and rows * columns <= MOST_CELLS


def check_size(rows: int, columns: int) -> None:
    if not is_within_limits(rows, columns):
        raise InputError(
            f"the table has {rows:,} rows and {columns:,} columns; the limits are "
            f"{MOST_ROWS:,} rows, {MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells"
        )


def check_states(total: int, last: object) -> None:
    if total > MOST_STATES:
        raise InputError(
            f"with {last!r}, the columns have {total:,} states, and the limit is {MOST_STATES:,}; "
            "leave out identifiers with the option `drop`, and cut measurements with `bins`"
        )


def check_bytes(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"it is larger than {MOST_BYTES >> 30} GiB, which is the limit")
