"""The `jaxbn` command."""

GRAPH_HELP = "a saved result, any other file of a graph, or the name of a bundled network"
