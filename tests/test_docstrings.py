"""The docstrings and annotations of the public API."""

import dataclasses
import doctest
import importlib
import inspect
import pkgutil
from functools import cached_property
from typing import Any

import pytest

import jaxbn

MODULES = [
    found.name
    for found in pkgutil.walk_packages(jaxbn.__path__, "jaxbn.")
    if found.name != "jaxbn.__main__"  # importing it runs the command
]


def examples():
    for name in MODULES:
        found = doctest.DocTestFinder().find(importlib.import_module(name))
        yield from (test for test in found if test.examples)


@pytest.mark.parametrize("example", list(examples()), ids=lambda example: example.name)
def test_an_example_prints_what_its_docstring_shows(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example.globs = {"__name__": "__main__"}  # a reader does not have the module's own names
    runner = doctest.DocTestRunner(
        verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
    )
    report = []
    assert not runner.run(example, out=report.append).failed, "".join(report)


def members_of(kind):
    """The public methods and properties that jaxbn defines for a class, each as a function."""
    for name in dir(kind):
        member = inspect.getattr_static(kind, name)
        if isinstance(member, property):
            member = member.fget
        elif isinstance(member, cached_property):
            member = member.func
        member = getattr(member, "__func__", member)
        is_field = name in getattr(kind, "__dataclass_fields__", ())
        is_ours = inspect.isfunction(member) and member.__module__.startswith("jaxbn.")
        if is_ours and not is_field and not name.startswith("_"):
            yield name, member


def public_callables():
    """Each with its docstring, which a method may inherit."""
    found = {}
    for name in jaxbn.__all__:
        if callable(value := getattr(jaxbn, name)):
            # A dataclass without a docstring is given its signature as one.
            is_made_up = (value.__doc__ or "").startswith(f"{name}(")
            found[value] = None if is_made_up else value.__doc__
        for attribute, member in members_of(value) if inspect.isclass(value) else ():
            found[member] = inspect.getdoc(getattr(value, attribute))
    return found


def test_everything_public_has_a_docstring():
    assert [own.__qualname__ for own, text in public_callables().items() if not text] == []


def test_everything_public_says_what_it_returns():
    functions = filter(inspect.isfunction, public_callables())
    returns = {own.__qualname__: inspect.signature(own).return_annotation for own in functions}
    vague = (Any, "Any", inspect.Signature.empty)
    assert [name for name, kind in returns.items() if kind in vague] == []


def test_every_attribute_of_a_result_is_described():
    for field in dataclasses.fields(jaxbn.Result):
        assert f"\n    {field.name}: " in inspect.getdoc(jaxbn.Result)
