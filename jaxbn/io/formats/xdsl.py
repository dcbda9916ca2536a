"""GeNIe's XDSL. pgmpy drops all nodes but plain tables without a word, so it is not used."""

from xml.etree.ElementTree import Element, SubElement

import numpy as np

from jaxbn.errors import InputError, listed
from jaxbn.io.formats._names import are_derived_from_labels, identifiers_for, names_of_nodes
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
from jaxbn.io.formats._syntax import NOT_XML, xml_document, xml_root
from jaxbn.models.network import Network

# pyAgrum tidies the spaces in a name, which can make two alike.
BAD_NAME, BAD_STATE = rf"^$|^ | $|  |[\t\n]|{NOT_XML}", f"{NOT_XML}|^{NEVER}$"


def write(network: Network) -> str:
    network = pad_constant_nodes(network)
    names = dict(zip(network.nodes, identifiers_for(network.nodes), strict=True))
    (title,) = identifiers_for([network.name])
    root = Element("smile", version="1.0", id=title, numsamples="10000")
    nodes = SubElement(root, "nodes")
    for node in network.order:  # GeNIe needs parents first
        table, states = SubElement(nodes, "cpt", id=names[node]), network.states[node]
        for identifier, state in zip(identifiers_for(states), states, strict=True):
            label = {"label": state} if state != identifier else {}
            SubElement(table, "state", {"id": identifier, **label})
        if parents := network.parents[node]:
            SubElement(table, "parents").text = " ".join(names[parent] for parent in parents)
        SubElement(table, "probabilities").text = " ".join(map(str, network.tables[node].flat))
    extensions, positions = SubElement(root, "extensions"), grid_positions(network)
    drawing = SubElement(extensions, "genie", version="1.0", app="jaxbn", name=title)
    for node in network.nodes:
        box, (x, y) = SubElement(drawing, "node", id=names[node]), positions[node]
        SubElement(box, "name").text = node
        SubElement(box, "interior", color="eef3f9")
        SubElement(box, "outline", color="9aa5b1")
        SubElement(box, "font", color="000000", name="Arial", size="8")
        SubElement(box, "position").text = f"{x} {y} {x + BOX_WIDTH} {y + BOX_HEIGHT}"
    return xml_document(root)


def read(text: str) -> Network:
    root, declared = xml_root(text), Declarations()
    nodes = root.findall("nodes/*")
    for element in nodes:
        node, is_temporal = element.attrib["id"], "dynamic" in element.attrib
        if is_temporal or element.tag not in ("cpt", "deterministic"):
            raise unsupported_node(node, "temporal" if is_temporal else element.tag)
        declared.add_node(node, [state.get("id", "") for state in element.iterfind("state")])
    is_pyagrums = any(own.get("app", "").startswith("aGrUM") for own in root.iter("genie"))
    for element in nodes:
        parents = element.findtext("parents", "").split()
        # In GeNIe's tables the last parent varies fastest, and in pyAgrum's the first.
        _add_table(declared, element, parents[::-1] if is_pyagrums else parents)
    boxes = root.iterfind("extensions/genie//node")
    drawn = {box.attrib["id"]: box.findtext("name") for box in boxes}
    order = (node for node in (*drawn, *declared.states) if node in declared.states)
    names = names_of_nodes({node: drawn.get(node) or node for node in order})
    states = {element.attrib["id"]: _states(element) for element in nodes}
    return unpad_constant_nodes(renamed(declared.network(root.get("id")), names, states))


def _states(node: Element) -> list[str]:
    states = [(state.get("id", ""), state) for state in node.iterfind("state")]
    labels = {identifier: state.get("label", identifier) for identifier, state in states}
    return list(labels.values() if are_derived_from_labels(labels) else labels)


def _add_table(declared: Declarations, element: Element, parents: list[str]) -> None:
    node = element.attrib["id"]
    if element.tag == "cpt":
        probabilities = parse_probabilities(node, element.findtext("probabilities", "").split())
    else:
        results, states = element.findtext("resultingstates", "").split(), declared.states[node]
        if undeclared := set(results) - set(states):
            raise InputError(f"the node {node!r} has no state {listed(sorted(undeclared))}")
        probabilities = np.equal.outer(np.array(results, str), states).astype(float)
    declared.add_table(node, parents, probabilities)
