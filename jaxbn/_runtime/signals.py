"""Ctrl-C and SIGTERM as requests to stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def deferred_interrupt(pressed: threading.Event) -> Iterator[None]:
    """The first Ctrl-C sets the event, and a second raises KeyboardInterrupt as usual.

    The exception alone is not reliable: Python discards one that lands in JAX's garbage-collection
    hook. A program that has its own handler keeps it.
    """

    def note(*_: object) -> None:
        if pressed.is_set():
            raise KeyboardInterrupt
        pressed.set()

    if not _is_main_thread() or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def deferred_termination(asked: threading.Event) -> Iterator[None]:
    """SIGTERM sets the event, and has its usual effect once the block is over."""
    if not _is_main_thread():
        yield
        return
    received = []

    def note(*_: object) -> None:
        received.append(True)
        asked.set()

    usual = signal.signal(signal.SIGTERM, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL if usual is None else usual)
        if received:
            signal.raise_signal(signal.SIGTERM)


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
