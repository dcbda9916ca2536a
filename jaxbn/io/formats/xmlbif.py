"""XMLBIF 0.3. pgmpy's writer can merge two states, and its reader ignores the kind of a node."""

from xml.etree.ElementTree import Element, SubElement

from jaxbn.errors import InputError
from jaxbn.io.formats._networks import Declarations, parse_probabilities, unsupported_node
from jaxbn.io.formats._syntax import xml_document, xml_root
from jaxbn.models.network import Network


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
    return xml_document(root)


def read(text: str) -> Network:
    if (body := xml_root(text).find("NETWORK")) is None:
        raise InputError("it is not valid XMLBIF: it has no <NETWORK> element")
    declared = Declarations()
    for variable in body.iterfind("VARIABLE"):
        node, kind = variable.findtext("NAME", ""), variable.get("TYPE", "nature")
        if kind.lower() not in ("nature", "chance", "discrete"):
            raise unsupported_node(node, kind)
        declared.add_node(node, [state.text or "" for state in variable.iterfind("OUTCOME")])
    for definition in body.iterfind("DEFINITION"):
        node = definition.findtext("FOR", "")
        parents = [parent.text or "" for parent in definition.iterfind("GIVEN")]
        probabilities = parse_probabilities(node, definition.findtext("TABLE", "").split())
        declared.add_table(node, parents, probabilities)
    return declared.network(body.findtext("NAME"))
