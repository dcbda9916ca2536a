"""BIF. pgmpy's reader needs line breaks and misreads `default` rows, so only its writer is used."""

import math
import operator
import re
from collections.abc import Callable, Container

import numpy as np

from jaxbn.errors import InputError, listed, warn
from jaxbn.io.formats import _names
from jaxbn.io.formats._networks import (
    NEVER,
    Declarations,
    check_count,
    pad_constant_nodes,
    parse_probabilities,
    renamed,
    unpad_constant_nodes,
    unsupported_node,
)
from jaxbn.io.formats._syntax import C_COMMENT, STRING, Block, blocks_in, excerpt, unquoted
from jaxbn.models.network import Network

# BIF has no escapes, and pgmpy's reader finds keywords anywhere.
_BREAKS = r"""^\s|\s$|[^\S ]|[\x00-\x1f,;(){}"]|//|/\*|^(table|default) """
_RESERVED = f"{_names.ENCODED_RANGE}|{_names.ENCODED_NUMBER}|{_names.ENCODED_MISSING}|{NEVER}"
BAD_STATE = rf"^(?!{_names.RANGE}\Z).*?({_BREAKS})|^({_RESERVED})$"
BAD_NAME = rf"^$|{_BREAKS}|[ |]|table|default|^{_names.ENCODED_NUMBER}$"

# What pyAgrum takes for a word. After digits, an `e` would start an exponent.
_KEYWORDS = "network|variable|probability|property|type|discrete|table|default"
_PORTABLE = re.compile(rf"(?!({_KEYWORDS})\Z)([A-Za-z_]|\d+[A-DF-Za-df-z_])[\w.?%-]*", re.ASCII)

_HEAD = re.compile(r"(network|variable|probability)\b\s*(.*)", re.S | re.I)
_TYPE = re.compile(r"type\s+(\w+)\s*(?:\[\s*(\d+)\s*\])?", re.I)
_FAMILY = re.compile(rf'\(((?:{STRING}|[^"|])*)\|?(.*)\)', re.S)
_ENTRY = re.compile(r"(?:(table|default|property)\b|\((.*)\))(.*)", re.S | re.I)


def write(network: Network) -> str:
    from pgmpy.readwrite import BIFWriter

    encoded = _recoded(pad_constant_nodes(network), _names.encode_name, _names.encode_state)
    states = (state for own in encoded.states.values() for state in own)
    words = [*encoded.nodes, *(state for state in states if not _names.INTEGER.fullmatch(state))]
    if odd := [word for word in dict.fromkeys(words) if not _PORTABLE.fullmatch(word)]:
        warn(
            f"pgmpy reads {listed(odd, 4)} in a BIF file, but pyAgrum does not; if you need "
            "pyAgrum, save as .bifxml instead"
        )
    return str(BIFWriter(encoded.to_pgmpy()))


def read(text: str) -> Network:
    found: dict[str, list[tuple[str, Block]]] = {"network": [], "variable": [], "probability": []}
    for block in blocks_in(text, C_COMMENT):
        if not (head := _HEAD.fullmatch(block.head)):
            raise InputError(
                f"{excerpt(block.head)} should start with network, variable or probability"
            )
        found[head[1].lower()].append((head[2], block))
    declared = Declarations()
    for name, block in found["variable"]:
        declared.add_node(node := unquoted(name), _states(node, block))
    # Some published files spell one name in two cases.
    own_case = {node.lower(): node for node in declared.states}
    for family, block in found["probability"]:
        names = _family(family, own_case)
        node, *parents = (n if n in declared.states else own_case.get(n.lower(), n) for n in names)
        _add_table(declared, node, parents, block.statements)
    network = declared.network(next((unquoted(name) for name, _ in found["network"]), None))
    return unpad_constant_nodes(_recoded(network, _names.decode_name, _names.decode_state))


def _recoded(network: Network, name: Callable[[str], str], state: Callable[[str], str]) -> Network:
    states = {node: list(map(state, own)) for node, own in network.states.items()}
    return renamed(network, {node: name(node) for node in network.nodes}, states)


def _states(node: str, variable: Block) -> list[str]:
    for words in (*(inner.head for inner in variable.blocks), *variable.statements):
        if (kind := _TYPE.match(words)) and kind[1].lower() != "discrete":
            raise unsupported_node(node, kind[1])
    for inner in variable.blocks:
        if (kind := _TYPE.fullmatch(inner.head)) and kind[2]:
            states = _items(";".join(inner.statements), count := int(kind[2]))
            if len(states) != count:
                raise InputError(f"the node {node!r} has {len(states)} states in place of {count}")
            return states
    return []


def _items(text: str, count: int) -> list[str]:
    """Commas are optional, but where they give the right count, an item may hold spaces."""
    items = _between_commas(text)
    return items if len(items) == count else _words(text)


def _between_commas(text: str) -> list[str]:
    items = map(str.strip, re.findall(rf'{STRING}|[^,"]+', text, re.S))
    return [unquoted(item) for item in items if item]


def _words(text: str) -> list[str]:
    return list(map(unquoted, re.findall(rf'{STRING}|[^\s,"]+', text, re.S)))


def _family(text: str, lower_names: Container[str]) -> list[str]:
    """The node and then its parents, from `(a | b, c)` or `(a b c)`."""
    sides = ",".join(found.groups()) if (found := _FAMILY.fullmatch(text)) else ""
    if not (names := _between_commas(sides)):
        raise InputError(f"{excerpt(f'probability {text}')} should name a node in parentheses")
    return names if all(name.lower() in lower_names for name in names) else _words(sides)


def _add_table(declared: Declarations, node: str, parents: list[str], entries: list[str]) -> None:
    *counts, width = declared.shape_of(node, parents)
    table, default = np.zeros((math.prod(counts), width)), None
    is_given = np.zeros(len(table), bool)
    places = [{state: i for i, state in enumerate(declared.states[name])} for name in parents]
    for entry in entries:
        if not (found := _ENTRY.fullmatch(entry)):
            raise InputError(f"{excerpt(entry)} is not a valid row for the table of {node!r}")
        if (keyword := (found[1] or "").lower()) == "property":
            continue
        probabilities = parse_probabilities(node, found[3].replace(",", " ").split())
        check_count(node, len(probabilities), table.size if keyword == "table" else width)
        if keyword == "default":
            default = probabilities
            continue
        rows = slice(None) if keyword == "table" else _row(node, found[2], places)
        if is_given[rows].any():
            raise InputError(f"{excerpt(entry)} repeats a row in the table of {node!r}")
        # In a whole table, the node's own state varies slowest.
        table[rows], is_given[rows] = probabilities.reshape(width, -1).T, True
    if default is not None:
        table[~is_given] = default
    elif not is_given.all():
        first = np.unravel_index(is_given.argmin(), counts)
        states = [declared.states[name][place] for name, place in zip(parents, first, strict=True)]
        raise InputError(f"the table of {node!r} has no row for ({listed(states)})")
    declared.add_table(node, parents, table)


def _row(node: str, text: str, places: list[dict[str, int]]) -> slice:
    states, row = _items(text, len(places)), 0
    if len(states) != len(places) or not all(map(operator.contains, places, states)):
        raise InputError(f"the parents of {node!r} do not have the states {excerpt(text)}")
    for own, state in zip(places, states, strict=True):
        row = row * len(own) + own[state]
    return slice(row, row + 1)
