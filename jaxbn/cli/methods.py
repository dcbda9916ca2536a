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
from typing import Any

from jaxbn.errors import named

_WIDTH = 100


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


def _outline(method: Any) -> str:
    lines = [f"{method.name}: {_summary(type(method))}"]
    return "\n".join(lines + [f"  {name}={value!r}" for name, value in _defaults(method).items()])


def _explanation(method: Any) -> str:
    from jaxbn.operators import ROLES

    cap, meanings = method.default_max_parents, _meanings(type(method))
    lines = [f"{method.name}: {_summary(type(method))}"]
    lines.append(f"Default score: {method.default_score}. Default parent cap: {cap or 'none'}.")
    lines += [f"It refuses --{option.replace('_', '-')}." for option in method.refuses]
    for name, value in _defaults(method).items():
        lines += ["", f"{name}={value!r}", _wrapped(meanings[name], 2)]
        for kind in ROLES.get(name, ()):
            lines += [f"  {kind()!r}", _wrapped(inspect.getdoc(kind) or "", 4)]
    return "\n".join(lines)


def _defaults(method: Any) -> dict[str, Any]:
    return {field.name: getattr(method, field.name) for field in dataclasses.fields(method)}


def _summary(kind: type) -> str:
    return (inspect.getdoc(kind) or "").partition("\n")[0]


def _meanings(kind: type) -> dict[str, str]:
    """From the Attributes in the docstrings of the class and its bases."""
    docs = "\n".join(inspect.getdoc(base) or "" for base in reversed(kind.__mro__))
    return dict(re.findall(r"^ {4}(\w+): (.*(?:\n {8}.*)*)", docs, re.MULTILINE))


def _wrapped(text: str, indent: int) -> str:
    return textwrap.indent(textwrap.fill(" ".join(text.split()), _WIDTH - indent), " " * indent)
