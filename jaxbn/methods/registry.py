"""The methods by name, and their settings as plain data."""

import dataclasses
from numbers import Integral, Real
from typing import Any

from jaxbn.errors import InputError, named
from jaxbn.methods.dm_gabn import DMGABN
from jaxbn.methods.memetic import Memetic
from jaxbn.methods.miga import MIGA
from jaxbn.methods.tabu import Tabu
from jaxbn.search.loop import Method

METHODS: dict[str, type[Method]] = {kind.name: kind for kind in (Memetic, Tabu, DMGABN, MIGA)}
DEFAULT_METHOD = Memetic.name


def resolve_method(method: str | Method) -> Method:
    if isinstance(method, str):
        return named("method", method, METHODS)
    if isinstance(method, type) or not isinstance(method, Method):
        raise InputError(f"method must be a name or settings such as DMGABN(), not {method!r}")
    return method


def settings_of(method: object) -> dict[str, Any]:
    fields = dataclasses.fields(method) if dataclasses.is_dataclass(method) else ()
    return {field.name: _plain(getattr(method, field.name)) for field in fields}


def _plain(value: object) -> Any:
    if isinstance(value, bool | str | None):
        return value
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    return {"name": getattr(value, "__name__", type(value).__name__), **settings_of(value)}
