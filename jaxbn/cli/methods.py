"""List the search methods and their settings.

Choose a method with `jaxbn learn --method METHOD`, and change one of its
settings with `--set NAME=VALUE`.

example:
  jaxbn methods tabu
"""

import argparse
import dataclasses
import inspect
import re
import textwrap
from typing import TYPE_CHECKING, Any

from jaxbn.errors import named

if TYPE_CHECKING:
    from jaxbn.search.method import Method

_WIDTH = 100
# The parts of a docstring in Google's style.
_SECTION = r"^{}:\n((?:(?: .*)?(?:\n|\Z))*)"
_ATTRIBUTE = r"^ {4}(\w+)(?: \(.*?\))?:\s(.*(?:\n+ {8}.*)*)"
_CROSS_REFERENCE = r"\[([^][]+)\]\[[\w.]*\]"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "method", nargs="?", metavar="METHOD", help="explain the settings of this method"
    )


def run(arguments: argparse.Namespace) -> int:
    from jaxbn.search.registry import METHODS

    if arguments.method is None:
        print("\n\n".join(_outline(kind()) for kind in METHODS.values()))
        print("\n`jaxbn methods METHOD` explains the settings. Change one with `--set NAME=VALUE`.")
    else:
        print(_explanation(named("method", arguments.method, METHODS)))
    return 0


def _outline(method: "Method") -> str:
    settings = [f"  {name}={value!r}" for name, value in _defaults(method).items()]
    return "\n".join([_heading(method), *settings])


def _explanation(method: "Method") -> str:
    from jaxbn.operators import ROLES

    limit, meanings = method.default_max_parents or "none", _meanings(type(method))
    lines = [_heading(method)]
    lines.append(f"Default score: {method.default_score}. Default parent limit: {limit}.")
    lines += [f"It does not accept --{option.replace('_', '-')}." for option in method.refuses]
    for name, value in _defaults(method).items():
        lines += ["", f"{name}={value!r}", _wrapped(meanings[name], 2)]
        for kind in ROLES.get(name, ()):
            lines += ["", *_operator_lines(kind())]
    return "\n".join(lines)


def _operator_lines(operator: Any) -> list[str]:
    """Its default call, its description and its settings. The examples are for Python."""
    prose = re.sub(
        _SECTION.format("(?:Attributes|Examples?)"), "", _doc(type(operator)), flags=re.M
    )
    paragraphs = filter(str.strip, re.split(r"\n\n|\n(?=- )", prose))
    meanings = _meanings(type(operator))
    settings = (f"{name}: {meanings[name]}" for name in _defaults(operator) if name in meanings)
    return [
        f"  {operator!r}",
        *(_wrapped(paragraph, 4) for paragraph in paragraphs),
        *(_wrapped(setting, 6, hanging=2) for setting in settings),
    ]


def _heading(method: "Method") -> str:
    summary = _doc(type(method)).partition("\n")[0]
    return f"{method.name}: {summary}"


def _defaults(settings: Any) -> dict[str, Any]:
    return {field.name: getattr(settings, field.name) for field in dataclasses.fields(settings)}


def _meanings(kind: type) -> dict[str, str]:
    """What the docstrings of the class and its bases say of each attribute."""
    return {
        name: meaning
        for base in reversed(kind.__mro__)
        for section in re.findall(_SECTION.format("Attributes"), _doc(base), re.M)
        for name, meaning in re.findall(_ATTRIBUTE, section, re.M)
    }


def _doc(kind: type) -> str:
    return re.sub(_CROSS_REFERENCE, r"\1", inspect.getdoc(kind) or "")


def _wrapped(text: str, indent: int, hanging: int = 0) -> str:
    return textwrap.fill(
        " ".join(text.split()),
        _WIDTH,
        initial_indent=" " * indent,
        subsequent_indent=" " * (indent + hanging),
    )
