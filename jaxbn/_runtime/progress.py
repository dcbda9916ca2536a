"""The progress bar."""

import threading
from typing import Any

from tqdm import tqdm


class _Bar(tqdm):  # type: ignore[type-arg]
    # tqdm's own lock is a semaphore of the system, which a process that ends at once would leak.
    _lock = threading.RLock()


def progress_bar(progress: bool | None, **options: Any) -> Any:
    """With None, it shows only on a terminal."""
    return _Bar(leave=False, disable=None if progress is None else not progress, **options)
