"""The time that a run has taken, and the time that it has left."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import jax

GRACE_SECONDS = 0.25  # so that even the shortest limit gives a first graph of a small table


class Clock:
    """Compiling does not count toward the limit, or a short first run would find nothing."""

    def __init__(self, limit: float | None) -> None:
        self.limit = limit
        self._started = time.perf_counter()
        self._compiling: list[tuple[float, float]] = []  # spans that do not overlap

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    def is_up(self, grace: float = 0.0) -> bool:
        compiling = sum(end - start for start, end in self._compiling)
        return self.limit is not None and self.seconds - compiling >= self.limit + grace

    def is_overdue(self) -> bool:
        """Whether a generation should leave out the rest of its work."""
        return self.is_up(GRACE_SECONDS)

    @contextmanager
    def noting_compilations(self) -> Iterator[None]:
        thread = threading.get_ident()

        def note(event: str, start_time: float, end_time: float, **_: str | int) -> None:
            if event.startswith("/jax/core/compile/") and threading.get_ident() == thread:
                # A program's span comes after those of the functions that it calls, and holds them.
                earlier = [span for span in self._compiling if span[0] < start_time]
                self._compiling = [*earlier, (start_time, end_time)]

        jax.monitoring.register_event_time_span_listener(note)
        try:
            yield
        finally:
            jax.monitoring.unregister_event_time_span_listener(note)
