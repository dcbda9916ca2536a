"""GraphML, through NetworkX."""

import io

from jaxbn.errors import InputError
from jaxbn.graphs.graph import Graph, graph_from
from jaxbn.io.formats._syntax import parseable_xml


def write(graph: Graph) -> str:
    import networkx

    networkx.write_graphml_xml(graph.to_networkx(), file := io.BytesIO())
    return file.getvalue().decode()


def read(text: str) -> Graph:
    import networkx

    graph = networkx.parse_graphml(parseable_xml(text))
    if not graph.is_directed():
        raise InputError("its graph is undirected, and a Bayesian network needs directed arcs")
    # igraph and yEd number their nodes, and keep the names beside them.
    names = {
        node: about.get("name", about.get("label", node)) for node, about in graph.nodes.items()
    }
    names = names if len(set(names.values())) == len(names) else {node: node for node in graph}
    return graph_from(list(names.values()), [(names[u], names[v]) for u, v in graph.edges()])
