"""The Python call that repeats a run."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxbn.data.options import TableOptions


def code_for(file: str | None, arguments: Mapping[str, Any]) -> str:
    """The call, without the arguments that have their defaults."""
    defaults = TableOptions().record()
    lines = [
        f"{name}={_source(value)}"
        for name, value in arguments.items()
        if value != defaults.get(name) and value not in ([], {})
    ]
    call = "".join(f"    {line},\n" for line in [repr(file) if file else "data", *lines])
    return f"import jaxbn\n\nresult = jaxbn.learn(\n{call})"


def _source(value: Any) -> str:
    kind = type(value)
    if not (dataclasses.is_dataclass(value) and kind.__module__.startswith("jaxbn.")):
        return getattr(value, "__name__", None) or repr(
            value.item() if isinstance(value, np.generic) else value
        )
    home = kind.__module__.split(".")[1]
    name = f"{home}.{kind.__name__}" if home in ("operators", "scores") else kind.__name__
    changed = (
        f"{field.name}={_source(own)}"
        for field in dataclasses.fields(value)
        if (own := getattr(value, field.name)) != field.default
    )
    return f"jaxbn.{name}({', '.join(changed)})"
