"""Processing long columns in parallel. NumPy and Arrow release the GIL while they run."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_LONG, _MOST_THREADS = 50_000, 8


def each(work: Callable[[Item], Outcome], items: Iterable[Item], rows: int) -> Iterator[Outcome]:
    """Like `map`, but on several threads if the columns have many `rows`."""
    if rows < _LONG:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(min(pa.cpu_count(), _MOST_THREADS)) as pool:
        yield from pool.map(work, items)
