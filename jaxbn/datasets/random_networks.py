"""Networks of any size, for measuring how methods scale."""

from collections.abc import Sequence

import numpy as np

from jaxbn.errors import InputError, as_list, check_number, check_whole
from jaxbn.models.network import Network

MOST_NODES, MOST_STATES, MOST_CELLS = 5000, 1000, 10**8
_CONCENTRATION = 0.5  # below 1, rows are uneven, so that arcs show in samples of a usual size


def random_network(
    nodes: int,
    density: float = 1.5,
    states: int | Sequence[int] = (2, 3, 4),
    max_parents: int = 5,
    seed: int = 0,
) -> Network:
    """A DAG of `density` arcs a node, with each row of its tables from a Dirichlet distribution.

    Each node draws its number of states from `states`. The names say nothing of the order.
    """
    check_whole("nodes", nodes, 2, MOST_NODES)
    check_number("density", density, 0, MOST_NODES)
    check_whole("max_parents", max_parents, 0)
    check_whole("seed", seed, 0)
    choices = as_list("states", states) or [0]
    for choice in choices:
        check_whole("states", choice, 2, MOST_STATES)
    rng, room = np.random.default_rng(seed), np.arange(nodes).clip(max=min(max_parents, nodes))
    if (arcs := round(density * nodes)) > room.sum():
        raise InputError(
            f"{nodes:,} nodes with at most {max_parents} parents hold {room.sum():,} arcs, and a "
            f"density of {density} needs {arcs:,}; raise max_parents"
        )
    counts, sizes = rng.multivariate_hypergeometric(room, arcs), rng.choice(choices, nodes)
    names = [f"v{number}" for number in rng.permutation(nodes)]
    parents, tables, cells = {}, {}, 0.0
    for child, name in enumerate(names):
        own = np.sort(rng.choice(child, counts[child], replace=False))
        rows = np.prod(sizes[own], dtype=float)
        if (cells := cells + rows * sizes[child]) > MOST_CELLS:
            raise InputError(
                f"the random network's tables would pass {MOST_CELLS:,} cells; lower its density, "
                "states or max_parents"
            )
        parents[name] = [names[parent] for parent in own]
        tables[name] = rng.dirichlet(np.full(sizes[child], _CONCENTRATION), int(rows))
    labels = {name: [f"s{k}" for k in range(size)] for name, size in zip(names, sizes, strict=True)}
    return Network(f"random-{nodes}", labels, parents, tables)
