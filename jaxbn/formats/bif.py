"""BIF, through pgmpy's writer and reader."""

import re
from typing import Any

from jaxbn.data.binning import range_ends, range_label
from jaxbn.data.missing import MISSING_STATE
from jaxbn.graphs.network import Network

# BIF has no escapes, and pgmpy's reader finds keywords anywhere.
BAD_STATE = r"""^$|^\s|\s$|[^\S ]|[\x00-\x1f,;(){}"]|//|/\*|^(table|default) """
BAD_NAME = rf"{BAD_STATE}|[ |]|table|default"
PORTABLE = re.compile(r"[A-Za-z_][\w.-]*|[+-]?\d+(\.\d+)?|\d+[A-Za-z_]\w*", re.ASCII)

_END = r"(-?(?:inf|\d+(?:\.\d+)?(?:e-?\d+)?))"
_MISSING, _RANGE = "_missing_", re.compile(f"_from_{_END}_to_{_END}")


def spelt(label: str) -> str:
    """Our own labels, for ranges and for missing cells, in the letters that BIF allows."""
    if ends := range_ends(label):
        return "_from_{}_to_{}".format(*ends).replace("+", "")
    return _MISSING if label == MISSING_STATE else label


def unspelt(label: str) -> str:
    if ends := _RANGE.fullmatch(label):
        return range_label(*ends.groups())
    return MISSING_STATE if label == _MISSING else label


def write(network: Network) -> str:
    from pgmpy.readwrite import BIFWriter

    states = {node: list(map(spelt, own)) for node, own in network.states.items()}
    return str(BIFWriter(Network(network.name, states, network.parents, network.tables).to_pgmpy()))


def read(text: str) -> Network:
    from pgmpy.readwrite import BIFReader

    reader: Any = BIFReader(string=re.sub(r"\}[ \t]*\r?\n", "}\n", text + "\n"))
    states = {node: list(map(unspelt, own)) for node, own in reader.variable_states.items()}
    tables = {node: table.T for node, table in reader.variable_cpds.items()}
    return Network(reader.network_name or "network", states, reader.variable_parents, tables)
