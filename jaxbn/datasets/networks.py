"""The bundled benchmark networks, and arguments that are the name of one or a file."""

import json
import lzma
import os
from pathlib import Path
from typing import Any

import numpy as np

from jaxbn.errors import InputError, unknown
from jaxbn.io import result_file
from jaxbn.io.registry import ending_of, read_structure
from jaxbn.models.network import Network

BUNDLED = Path(__file__).with_name("bundled")
ENDING = ".json.xz"


def network_names() -> list[str]:
    return sorted(path.name.removesuffix(ENDING) for path in BUNDLED.glob(f"*{ENDING}"))


def load_network(name: str) -> Network:
    """A bundled benchmark network, such as "asia" or "alarm"."""
    if str(name).lower() not in network_names():
        raise unknown("network", name, network_names())
    name = name.lower()
    nodes = json.loads(lzma.decompress((BUNDLED / f"{name}{ENDING}").read_bytes()))
    states, parents = ({node["name"]: node[key] for node in nodes} for key in ("states", "parents"))
    tables = {node["name"]: np.reshape(node["table"], (-1, len(node["states"]))) for node in nodes}
    return Network(name, states, parents, tables)


def resolve_graph(source: str | os.PathLike[str], folder: Path = Path()) -> Any:
    """Of a saved result only the graph, which spares importing JAX."""
    path = folder / Path(source).expanduser()
    return read_structure(path) if path.suffix or path.is_file() else load_network(str(source))


def resolve_result_or_graph(source: str | os.PathLike[str], folder: Path = Path()) -> Any:
    if ending_of(Path(source)) != result_file.ENDING:
        return resolve_graph(source, folder)
    from jaxbn.result import Result

    return Result.read(folder / Path(source).expanduser())


def resolve_network(source: str | os.PathLike[str], folder: Path = Path()) -> Network:
    found = resolve_result_or_graph(source, folder)
    if not hasattr(found, "sample"):
        raise InputError(f"{source} holds a graph, but no probabilities")
    return found if isinstance(found, Network) else found.network()
