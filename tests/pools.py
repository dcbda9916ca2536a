"""Random pools of scored families, for the tests of `memetic` and its kernel."""

import numpy as np

from builders import NODES, random_dags
from jaxbn.graphs.families import members_of
from jaxbn.search.memetic.pool import Pool
from jaxbn_kernels.search.orders import GAP
from jaxbn_kernels.types import NOBODY

ROOM = 6


def random_pool(rng, density, graphs=20, required=None):
    """Whole-number scores that tend to rise with the parents, and the graphs they came from."""
    required = np.zeros((NODES, NODES), bool) if required is None else required
    pool, dags = Pool(members_of(required), rng), random_dags(rng, density, graphs) | required
    ids = np.array([pool.enlist(members_of(dag)) for dag in dags])
    sizes = (pool.members != NOBODY).sum(1)
    pool.set_scores(np.arange(len(pool)), rng.integers(1000, size=len(pool)) + 100.0 * sizes)
    return pool, ids


def listed(pool, ids=None):
    ids = range(len(pool)) if ids is None else ids
    return [([*pool.members[i][pool.members[i] != NOBODY].tolist()], pool.scores[i]) for i in ids]


def random_orders(rng):
    return GAP * rng.random((ROOM, NODES)).argsort(1).astype(np.int32)
