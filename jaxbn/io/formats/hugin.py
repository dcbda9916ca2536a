"""Hugin's NET. pgmpy splits states at spaces, ignores % comments and rounds, so it is not used."""

import itertools
import re

import numpy as np

from jaxbn.errors import InputError, repeated
from jaxbn.io.formats._names import identifiers_for, names_of_nodes
from jaxbn.io.formats._networks import (
    BOX_HEIGHT,
    BOX_WIDTH,
    NEVER,
    Declarations,
    grid_positions,
    pad_constant_nodes,
    parse_probabilities,
    renamed,
    unpad_constant_nodes,
    unsupported_node,
)
from jaxbn.io.formats._syntax import (
    BARE_RANGE,
    C_COMMENT,
    STRING,
    Block,
    blocks_in,
    excerpt,
    unquoted,
)
from jaxbn.models.network import Network

_NOT_IN_STRINGS = r'[\x00-\x1f"]|\\$'
BAD_NAME, BAD_STATE = f"^$|{_NOT_IN_STRINGS}", f"{_NOT_IN_STRINGS}|^{NEVER}$"

_KEYWORDS = (
    "class", "continuous", "data", "decision", "discrete", "experience", "function", "instance",
    "net", "node", "potential", "temporal", "utility",
)  # fmt: skip
_POTENTIAL = re.compile(r"potential\s*\(\s*([^\s|()]+)\s*(?:\|([^|()]*))?\)")
_NODE = re.compile(r"((?:[a-z]+\s+)+?)([^\s:(]+)\s*(?::.*)?", re.S)
_DESCRIPTION = "HR_State_{}"  # Hugin's field for a note on a state


def write(network: Network) -> str:
    network = pad_constant_nodes(network)
    names = dict(zip(network.nodes, identifiers_for(network.nodes, _KEYWORDS), strict=True))
    positions = grid_positions(network)
    top = max((y for _, y in positions.values()), default=0)  # Hugin counts from the bottom
    blocks = [_block("net", {"node_size": f"({BOX_WIDTH} {BOX_HEIGHT})"})]
    for node, states in network.states.items():
        (x, y), written = positions[node], _in_ascii(states)
        fields = {
            "label": f'"{node}"',
            "position": f"({x} {top - y})",
            "states": '( "' + '" "'.join(written) + '" )',
        }
        if written != states:
            fields |= {_DESCRIPTION.format(i): f'"{state}"' for i, state in enumerate(states)}
        blocks.append(_block(f"node {names[node]}", fields))
    for node, parents in network.parents.items():
        family = " ".join([names[node], *["|"] * bool(parents), *map(names.__getitem__, parents)])
        rows = [f"( {' '.join(map(str, row))} )" for row in network.tables[node].tolist()]
        for count in (len(network.states[parent]) for parent in reversed(parents)):
            starts = range(0, len(rows), count)
            rows = ["(" + "\n    ".join(rows[start : start + count]) + ")" for start in starts]
        blocks.append(_block(f"potential ( {family} )", {"data": rows[0]}))
    return "\n".join(blocks)


def _in_ascii(states: list[str]) -> list[str]:
    """pyAgrum cuts a state off at its first other letter."""
    return states if all(map(str.isascii, states)) else identifiers_for(states)


def _block(head: str, fields: dict[str, str]) -> str:
    lines = "".join(f"  {name} = {value};\n" for name, value in fields.items())
    return f"{head}\n{{\n{lines}}}\n"


def read(text: str) -> Network:
    blocks = blocks_in(text, rf"%[^\r\n]*|{C_COMMENT}")
    if not blocks:
        raise InputError("it is not in Hugin's NET language")
    if len(blocks) == 1 and blocks[0].head.startswith("class"):
        blocks = blocks[0].blocks
    declared, labels, name = Declarations(), {}, None
    for block in sorted(blocks, key=lambda block: block.head.startswith("potential")):
        fields = _fields(block)
        if block.head == "net":
            name = unquoted(fields.get("name", ""))
        elif family := _POTENTIAL.fullmatch(block.head):
            _add_table(declared, family[1], (family[2] or "").split(), fields)
        elif head := _NODE.fullmatch(block.head):
            node, kind = head[2], [word for word in head[1].split() if word != "node"]
            if kind not in ([], ["discrete"]):
                raise unsupported_node(node, " ".join(kind))
            declared.add_node(node, _states(fields))
            labels[node] = unquoted(fields.get("label", "")) or node
        else:
            raise InputError(f"{excerpt(block.head)} is neither a node nor the potential of one")
    network = declared.network(name)
    return unpad_constant_nodes(renamed(network, names_of_nodes(labels), network.states))


def _fields(block: Block) -> dict[str, str]:
    sides = (statement.partition("=") for statement in block.statements)
    return {name.strip(): value.strip() for name, _, value in sides}


def _items(value: str) -> list[str]:
    return list(map(unquoted, re.findall(rf'{STRING}|{BARE_RANGE}|[^\s"]+', value[1:-1], re.S)))


def _states(fields: dict[str, str]) -> list[str]:
    states = _items(fields.get("states", ""))
    values = _items(fields.get("state_values", ""))
    if repeated(states) and values:  # numbered states and intervals need no labels
        is_interval = fields.get("subtype") == "interval"
        return [f"{a} - {b}" for a, b in itertools.pairwise(values)] if is_interval else values
    notes = [unquoted(fields.get(_DESCRIPTION.format(i), "")) for i in range(len(states))]
    return notes if _in_ascii(notes) == states else states


def _add_table(
    declared: Declarations, node: str, parents: list[str], fields: dict[str, str]
) -> None:
    if "data" not in fields:
        raise InputError(f"the potential of {node!r} has no `data`; save it with its probabilities")
    probabilities = parse_probabilities(node, re.findall(r"[^\s(),]+", fields["data"]))
    if np.all(probabilities == 1):  # how Hugin saves a table that nobody has filled in
        probabilities /= declared.shape_of(node, parents)[-1]
    declared.add_table(node, parents, probabilities)
