"""Which families of the pool the local search gets to choose from."""

import numpy as np
import pandas as pd
from jaxtyping import Int64

from jaxbn._runtime.padding import padded_nodes
from jaxbn.graphs.families import arcs_of
from jaxbn.search.memetic.pool import UNSCORED, Ids, Orders, Pool, highest, place_in_group
from jaxbn_kernels.search.orders import MOST_SETS, CandidateSets

UNUSED = 2**20 * UNSCORED
_EVERY_TRIAL = np.uint64(2**64 - 1)


def count_wins(pool: Pool, orders: Orders, rng: np.random.Generator) -> Int64[np.ndarray, "family"]:
    """In how many trials each family is its child's best choice.

    A trial is one of the orders, with some nodes counting as earlier where they are later and the
    other way round. Each order has 64 trials, one for each bit of a word.
    """
    ranked = pool.ranked()
    members = np.minimum(pool.members[ranked], pool.nodes)
    child = members[:, 0].astype(np.intp)
    place = place_in_group(child)
    cell = (place + 1) * pool.nodes + child
    # The chance of a flip is 1/2 in a quarter of the trials, then 1/4, 1/8 and 1/16.
    coins = rng.integers(2**64, size=(4, len(orders), pool.nodes + 1), dtype=np.uint64)
    spared = np.array([0, 2**16 - 1, 2**32 - 1, 2**48 - 1], np.uint64)[:, None, None]
    flips = np.bitwise_and.reduce(coins | spared)
    flips[:, -1] = 0
    parents = np.ascontiguousarray(members[:, 1:].T, np.intp)
    wins = np.zeros(len(pool), np.int64)
    for order, flip in zip(orders, flips, strict=True):
        late = np.append(order, np.int32(-1))[parents] > order[child]
        barred = np.bitwise_or.reduce(flip[parents] ^ (late * _EVERY_TRIAL))
        still_open = np.full((place.max() + 2, pool.nodes), _EVERY_TRIAL)
        still_open.ravel()[cell] = barred
        np.bitwise_and.accumulate(still_open, out=still_open)
        wins += np.bitwise_count(still_open.ravel()[cell - pool.nodes] & ~barred)
    by_id = np.empty_like(wins)
    by_id[ranked] = wins
    return by_id


def candidate_sets(
    pool: Pool, merit: Int64[np.ndarray, "family"], width: int
) -> tuple[CandidateSets, Ids]:
    """The families with the most merit as candidate parent sets, and the id of each.

    A family needs some merit, and its parents must be among its child's first `width` candidates.
    """
    nodes, ranked = padded_nodes(pool.nodes), pool.ranked()
    ranked = ranked[merit[ranked] > 0]
    child = pool.members[ranked, 0].astype(np.int64)
    by_merit = highest(child, merit[ranked], MOST_SETS)

    holder, parent = arcs_of(pool.members[ranked[by_merit]])
    holder = by_merit[holder]
    pair, pairs = pd.factorize(child[holder] * nodes + parent)
    pair_child, pair_parent = np.divmod(pairs, nodes)
    pair_place = place_in_group(pair_child)
    listed = np.zeros(len(ranked), bool)
    listed[by_merit] = True
    listed[holder[pair_place[pair] >= width]] = False
    place = np.zeros(len(ranked), np.int64)
    place[listed] = place_in_group(child[listed])

    parents = np.arange(nodes, dtype=np.int32)[:, None].repeat(width, 1)
    fits = pair_place < width
    parents[pair_child[fits], pair_place[fits]] = pair_parent[fits]
    holder, pair = holder[listed[holder]], pair[listed[holder]]
    holders = np.zeros(nodes * width, np.uint64)
    bits = np.uint64(1) << place[holder].astype(np.uint64)
    np.add.at(holders, (pair_child * width + pair_place)[pair], bits)
    ids = np.zeros((nodes, MOST_SETS + 1), np.int64)
    scores = np.full(ids.shape, UNUSED)
    at = child[listed], place[listed]
    ids[at], scores[at] = ranked[listed], pool.scores[ranked[listed]]
    neighbours = np.bincount(pair_child[fits], minlength=nodes).astype(np.int32)
    return CandidateSets(parents, holders.reshape(nodes, width), scores, neighbours), ids  # type: ignore[arg-type]
