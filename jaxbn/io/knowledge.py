"""What a user knows of the graph, from arguments, from a file or from pgmpy."""

import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from jaxbn._runtime.files import read_toml
from jaxbn.errors import InputError, as_list, check_whole, unknown
from jaxbn.graphs.graph import arcs_in
from jaxbn.graphs.knowledge import ARC_LISTS, Knowledge
from jaxbn.io.registry import read_structure

_PGMPY_NAMES = {
    "required": "required_edges",
    "forbidden": "forbidden_edges",
    "allowed": "search_space",
    "tiers": "temporal_order",
}


def merge_knowledge(source: Any, **options: Any) -> Knowledge:
    """The options' arcs and caps join the source's; any other option replaces the source's."""
    found: dict[str, Any] = {}
    for given in (_entries(source), options):
        for name, value in given.items():
            if value is None:
                continue
            value = _parsed(name, value)
            if name in ARC_LISTS:
                found[name] = [*found.get(name, ()), *value]
            elif name == "parent_caps":
                found[name] = found.get(name, {}) | value
            elif name != "tiers" or value:
                found[name] = value
    return Knowledge(**found)


def _entries(source: Any) -> Mapping[str, Any]:
    if source is None:
        return {}
    if all(hasattr(source, name) for name in _PGMPY_NAMES.values()):
        return {ours: getattr(source, theirs) for ours, theirs in _PGMPY_NAMES.items()}
    if isinstance(source, str | os.PathLike):
        source = _read(Path(source).expanduser())
    if not isinstance(source, Mapping):
        raise InputError(
            f"knowledge must be a path, a dict or pgmpy's ExpertKnowledge, not {source!r}"
        )
    known = [entry.name for entry in fields(Knowledge)]
    if unknown_names := [name for name in source if name not in known]:
        raise unknown("kind of knowledge", unknown_names[0], known)
    return source


def _read(path: Path) -> dict[str, Any]:
    entries = read_toml(path)
    if isinstance(entries.get("start"), str) and "->" not in entries["start"]:
        entries["start"] = path.parent / entries["start"]
    return {name.lower().replace("-", "_"): value for name, value in entries.items()}


def _parsed(name: str, value: Any) -> Any:
    if name == "max_parents":
        check_whole(name, value, 0)
        return int(value)
    if name == "parent_caps":
        if not isinstance(value, Mapping):
            raise InputError(f"parent_caps must map columns to numbers, not {value!r}")
        for node, cap in value.items():
            check_whole(f"the parent cap of {node!r}", cap, 0)
        return {node: int(cap) for node, cap in value.items()}
    if name == "tiers":
        return [own for tier in as_list(name, value) if (own := as_list("a tier", tier))]
    if name == "start" and isinstance(value, str | os.PathLike) and "->" not in str(value):
        return read_structure(Path(value).expanduser()).edges
    return arcs_in(value)
