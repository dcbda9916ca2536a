"""XMLBIF 0.3. pgmpy's writer respells states, and can merge two, so only its reader is used."""

import re
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from jaxbn.graphs.network import Network

NOT_XML = r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]"
_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


def write(network: Network) -> str:
    root = Element("BIF", VERSION="0.3")
    body = SubElement(root, "NETWORK")
    SubElement(body, "NAME").text = network.name
    for node, states in network.states.items():
        variable = SubElement(body, "VARIABLE", TYPE="nature")
        SubElement(variable, "NAME").text = node
        for state in states:
            SubElement(variable, "OUTCOME").text = state
    for node, parents in network.parents.items():
        definition = SubElement(body, "DEFINITION")
        SubElement(definition, "FOR").text = node
        for parent in parents:
            SubElement(definition, "GIVEN").text = parent
        SubElement(definition, "TABLE").text = " ".join(map(str, network.tables[node].flat))
    indent(root)
    return f"{_DECLARATION}{tostring(root, 'unicode')}\n"


def read(text: str) -> Network:
    from pgmpy.readwrite import XMLBIFReader

    reader: Any = XMLBIFReader(string=without_declaration(text))
    states = {node: [state or "" for state in own] for node, own in reader.variable_states.items()}
    tables = {node: table.T for node, table in reader.variable_CPD.items()}
    return Network(reader.network_name or "network", states, reader.variable_parents, tables)


def without_declaration(text: str) -> str:
    """The encoding that it names no longer holds once the text is decoded."""
    return re.sub(r"^\s*<\?xml[^>]*>", "", text)
