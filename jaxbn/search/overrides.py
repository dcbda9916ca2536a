"""Settings as text. A value is parsed and never run: it can only name our own settings."""

import ast
import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from jaxbn.errors import InputError, unknown
from jaxbn.operators import ROLES, Schedule
from jaxbn.search.memetic.method import Memetic

Settings = TypeVar("Settings")

_MAKERS: dict[str, Any] = {
    kind.__name__: kind for kinds in (*ROLES.values(), [Memetic]) for kind in kinds
}
_WORDS = {"true": True, "false": False, "none": None, "inf": float("inf")}


def with_settings(method: Settings, assignments: Iterable[str]) -> Settings:
    values = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, such as generations=50, not {assignment!r}")
        values[name.strip()] = text
    return with_values(method, values)


def with_values(method: Settings, values: Mapping[str, Any]) -> Settings:
    """A name such as `selection.size` reaches into an operator. A value that is text is parsed."""
    changes = {
        name.lower().replace("-", "_"): _parsed(name, value) if isinstance(value, str) else value
        for name, value in values.items()
    }
    return _changed(method, changes, f"the method {getattr(method, 'name', '')!r}")


def _parsed(name: str, text: str) -> Any:
    try:
        return _value(ast.parse(text.strip(), mode="eval").body)
    except InputError:
        raise
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError) as error:
        reason = f": {error}" if isinstance(error, TypeError) else ""
        raise InputError(f"cannot read the value {text!r} of {name}{reason}") from None


def _changed(settings: Any, changes: dict[str, Any], owner: str) -> Any:
    """All at once, since one setting may bound another."""
    fields = dataclasses.fields(settings) if dataclasses.is_dataclass(settings) else ()
    if not changes:
        return settings
    if not (known := [field.name for field in fields]):
        raise InputError(f"{owner} has no settings of its own")
    own = {}
    for head in dict.fromkeys(name.partition(".")[0] for name in changes):
        if head not in known:
            raise unknown(f"setting of {owner}:", head, known)
        own[head] = changes.get(head, getattr(settings, head))
        prefix = f"{head}."
        inner = {
            name.removeprefix(prefix): x for name, x in changes.items() if name.startswith(prefix)
        }
        if inner:
            own[head] = _changed(own[head], inner, f"the {head}")
    return dataclasses.replace(settings, **own)


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Name(id=word):
            return _MAKERS[word]() if word in _MAKERS else _WORDS.get(word.lower(), word)
        case ast.List(elts=items):
            return [_value(item) for item in items]
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(ast.Name(id="optax"), name)):
            placed = [_value(argument) for argument in node.args]
            named = {str(keyword.arg): _value(keyword.value) for keyword in node.keywords}
            if name[0].islower():
                return Schedule.of(name, *placed, **named)
            if name not in _MAKERS:
                raise unknown("operator", name, _MAKERS)
            return _MAKERS[name](*placed, **named)
    return ast.literal_eval(node)
