"""An argument that is a file with a graph, or the name of a bundled network."""

from pathlib import Path
from typing import Any

HELP = "a saved result, any other file of a graph, or the name of a bundled network"


def structure(source: str) -> Any:
    """Of a saved result only the graph, which spares importing JAX."""
    from jaxbn.experiments.networks import load_network
    from jaxbn.formats.registry import read_structure

    is_file = Path(source).suffix or Path(source).is_file()
    return read_structure(Path(source)) if is_file else load_network(source)


def whole(source: str) -> Any:
    from jaxbn.formats.registry import ending_of
    from jaxbn.formats.result_file import ENDING

    if ending_of(Path(source)) != ENDING:
        return structure(source)
    from jaxbn.loading import load

    return load(source)
