"""The bundled benchmark networks."""

import json
import lzma
from pathlib import Path

import numpy as np

from jaxbn.errors import unknown
from jaxbn.graphs.network import Network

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
