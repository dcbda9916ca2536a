"""The bundled benchmark networks, and arguments that name either one of them or a file."""

import json
import lzma
import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from jaxbn.errors import InputError, unknown
from jaxbn.graphs.graph import Graph
from jaxbn.io import result_file
from jaxbn.io.registry import ending_of, read_structure
from jaxbn.models.network import Network

if TYPE_CHECKING:
    from jaxbn.result import Result

BUNDLED = Path(__file__).with_name("bundled")
ENDING = ".json.xz"


def network_names() -> list[str]:
    return sorted(path.name.removesuffix(ENDING) for path in BUNDLED.glob(f"*{ENDING}"))


def load_network(name: str) -> Network:
    """Load one of the benchmark networks that come with jaxbn.

    The true graph of such a network is known, so you can draw rows from it, learn a graph from
    those rows, and measure how close you came. Nothing is downloaded.

    Args:
        name: One of "alarm", "andes", "asia", "barley", "car", "hailfinder", "hepar2",
            "insurance", "link", "munin", "pathfinder", "pigs", "sachs", "water" and "win95pts",
            in upper or lower case. To read a network from a file, use `jaxbn.load`.

    Returns:
        The network, with its graph, states and probability tables.

    Raises:
        InputError: If no bundled network has this name.

    Examples:
        >>> import jaxbn
        >>> asia = jaxbn.load_network("asia")
        >>> len(asia.nodes), len(asia.edges)
        (8, 8)
        >>> asia.parents["lung"]
        ['smoke']
        >>> asia.sample(1000).shape
        (1000, 8)
    """
    if str(name).lower() not in network_names():
        raise unknown("network", name, network_names())
    name = name.lower()
    nodes = json.loads(lzma.decompress((BUNDLED / f"{name}{ENDING}").read_bytes()))
    states, parents = ({node["name"]: node[key] for node in nodes} for key in ("states", "parents"))
    tables = {node["name"]: np.reshape(node["table"], (-1, len(node["states"]))) for node in nodes}
    return Network(name, states, parents, tables)


def resolve_graph(source: str | os.PathLike[str], folder: Path = Path()) -> Graph | Network:
    """Read a file, or load a bundled network. A result gives only its graph, which needs no JAX."""
    path = folder / Path(source).expanduser()
    return read_structure(path) if path.suffix or path.is_file() else load_network(str(source))


def resolve_result_or_graph(
    source: str | os.PathLike[str], folder: Path = Path()
) -> "Result | Graph | Network":
    """As `resolve_graph`, but a saved result is read in full."""
    if ending_of(Path(source)) != result_file.ENDING:
        return resolve_graph(source, folder)
    from jaxbn.result import Result

    return Result.read(folder / Path(source).expanduser())


def resolve_network(source: str | os.PathLike[str], folder: Path = Path()) -> Network:
    found = resolve_result_or_graph(source, folder)
    if isinstance(found, Graph):
        raise InputError(
            f"{source} holds a graph, but no probabilities; give a saved result (.json), a "
            "network file (.bif, .xmlbif, .net or .xdsl) or the name of a bundled network"
        )
    return found if isinstance(found, Network) else found.network()
