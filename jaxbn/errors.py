"""How jaxbn tells users of their mistakes, and the checks that many settings share."""

import dataclasses
import difflib
import math
import sys
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import takewhile
from numbers import Integral, Real
from traceback import walk_stack
from typing import Any, TypeVar

Item = TypeVar("Item")
Settings = TypeVar("Settings")


class InputError(ValueError):
    """Raised when the data, an option or a constraint cannot be used. The message says why."""


class JaxbnWarning(UserWarning):
    """A notice about the data or the machine that you should check. The run goes on."""


_notices: ContextVar[tuple[list[str], ...]] = ContextVar("notices", default=())
_quiet = ContextVar("quiet", default=False)


@contextmanager
def noting_warnings(quiet: bool = False) -> Iterator[list[str]]:
    """A list that gains each message. Unless `quiet`, the warnings are given all the same."""
    notices: list[str] = []
    noted, hushed = _notices.set((*_notices.get(), notices)), _quiet.set(quiet or _quiet.get())
    try:
        yield notices
    finally:
        _notices.reset(noted)
        _quiet.reset(hushed)


def warn(message: str) -> None:
    for notices in _notices.get():
        notices.append(message)
    if not _quiet.get():
        # It is shown at the line of the user's code that called jaxbn.
        callers = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe()))
        ours = takewhile(lambda name: name.partition(".")[0] in ("jaxbn", "contextlib"), callers)
        warnings.warn(message, JaxbnWarning, stacklevel=1 + len(list(ours)))


def listed(names: Iterable[object], most: int = 8) -> str:
    """Quote the first few names."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def repeated(items: Iterable[Item]) -> list[Item]:
    return [item for item, count in Counter(items).items() if count > 1]


def unknown(kind: str, name: object, known: Collection[object]) -> InputError:
    spelt = {str(option).lower(): option for option in known}
    near = difflib.get_close_matches(str(name).lower(), spelt, n=1)
    hint = f"did you mean {spelt[near[0]]!r}?" if near else f"choose from {listed(known, 24)}"
    return InputError(f"unknown {kind} {name!r}; {hint}")


def named(
    kind: str, name: str, known: Mapping[str, type[Settings]], **settings: object
) -> Settings:
    """The settings object that goes by this name. The classes are dataclasses."""
    if name.lower() not in known:
        raise unknown(kind, name, known)
    make: Any = known[name.lower()]
    if strangers := settings.keys() - {field.name for field in dataclasses.fields(make)}:
        raise InputError(f"the {kind} {name!r} has no setting {listed(sorted(strangers))}")
    return make(**settings)


def as_list(name: str, value: Any) -> list[Any]:
    """A lone text or number is a list of one."""
    if isinstance(value, Mapping):
        raise InputError(f"{name} must be a list, not {value!r}")
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [value]
    items = value.tolist() if hasattr(value, "tolist") else list(value)
    # A set's order changes from process to process.
    return sorted(items, key=str) if isinstance(value, Set) else items


def check_whole(name: str, value: object, least: int, most: float = math.inf) -> None:
    if not isinstance(value, Integral):
        raise InputError(f"{name} must be a whole number, not {value!r}")
    check_number(name, value, least, most)


def check_flag(name: str, value: object) -> None:
    if value is not True and value is not False:
        raise InputError(f"{name} must be True or False, not {value!r}")


def check_number(name: str, value: object, least: float, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"{name} must be a number, not {value!r}")
    if not least <= float(value) <= most:
        bounds = f"at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{name} must be {bounds}, not {value}")
