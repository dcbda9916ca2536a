"""About how much memory a run takes at its peak, on the device and the host together."""

from jaxbn._runtime.padding import padded_nodes
from jaxbn.search.evolutionary.evolution import Evolution
from jaxbn.sweeps.plan import Run

_LIBRARIES_AND_PROGRAMS = 650 * 2**20
_PER_CELL, _PER_PAIR, _COPIES_OF_POPULATION = 8, 120, 5
_PER_NODE = 2**18  # for the families that a search over orders or arcs holds


def bytes_for(run: Run) -> int:
    method, nodes = run.request.method, padded_nodes(run.source.whole.table.nodes)
    common = _LIBRARIES_AND_PROGRAMS + _PER_CELL * nodes * run.source.rows + _PER_PAIR * nodes**2
    if isinstance(method, Evolution):
        return common + _COPIES_OF_POPULATION * method.most_graphs * nodes**2
    return common + _PER_NODE * nodes
