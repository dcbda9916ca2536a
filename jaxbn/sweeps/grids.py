"""Reading the entries of a sweep file, in which a list means trying each of its values."""

import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import product
from typing import Any

from jaxbn.errors import InputError, unknown

MOST_RUNS = 10**6


def with_known_keys(entries: Any, known: Collection[str], strict: bool = True) -> dict[str, Any]:
    """With the known names for keys, whatever their case, and in the singular or the plural."""
    if not isinstance(entries, Mapping):
        raise InputError(f"expected a table of names and values, not {entries!r}")
    names, found = {name.removesuffix("s"): name for name in known}, {}
    for given, value in entries.items():
        plain = str(given).lower().replace("-", "_")
        if (name := names.get(plain.removesuffix("s"), plain)) in found:
            raise InputError(f"{name} is given twice")
        if strict and name not in known:
            raise unknown("entry", given, known)
        found[name] = value
    return found


def values_of(name: str, given: Any) -> list[Any]:
    if not isinstance(given, list | tuple | range):
        return [given]
    check_size(len(given))
    if not given:
        raise InputError(f"{name} is an empty list; give it a value, or leave it out")
    return list(given)


def combinations(entries: Mapping[str, Any]) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Each choice of values, and the part of it that differs from choice to choice."""
    axes = {name: values_of(name, given) for name, given in entries.items()}
    check_size(math.prod(map(len, axes.values())))
    for values in product(*axes.values()):
        choice = dict(zip(axes, values, strict=True))
        yield choice, {name: value for name, value in choice.items() if len(axes[name]) > 1}


def label_for(name: str, varied: Mapping[str, Any]) -> str:
    settings = ", ".join(f"{setting}={value}" for setting, value in varied.items())
    return f"{name} ({settings})" if varied else name


def check_size(runs: int) -> None:
    if runs > MOST_RUNS:
        raise InputError(f"the sweep has {runs:,} runs or more, and the limit is {MOST_RUNS:,}")


@contextmanager
def errors_prefixed(part: str) -> Iterator[None]:
    """A mistake's message says where in the sweep it is."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{part}: {error}") from None
