"""Small families in turn, to find parents that only matter together.

No chain of gains leads to a child that is the XOR of two parents, but extending any pair of the
three finds it.
"""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from jaxbn.data.table import Table
from jaxbn.scoring.members import Members

# Work is the cells of the sets times the states of the table: about 10 ns each at 5000 rows.
_WORK_AT_ONCE = 10**6
_MOST_THOROUGH_WORK = 2 * 10**8
_THOROUGH_BATCHES = 12
_MOST_LARGER_FAMILIES, _MOST_CELLS = 3000, 256


def probes(table: Table, rng: np.random.Generator) -> Iterator[Members]:
    """A batch for each generation: all pairs, and then larger sets as long as they are few and small.

    The pairs of a table of moderate width take so few batches that every run gets through them.
    """
    nodes = rng.permutation(np.flatnonzero((table.states > 1) & ~table.is_identifier))
    states, size = int(table.states[nodes].sum()), len(nodes)
    work = states**3 // 2
    batches = -(-work // max(_WORK_AT_ONCE, 4000 * size))
    if work <= _MOST_THOROUGH_WORK:
        batches = min(batches, _THOROUGH_BATCHES)
    # Around a ring, each node meets the one that is 1, 2, 3, ... places on.
    pairs = size * (size // 2)
    at_once = -(-pairs // max(batches, 1))
    for start in range(0, pairs, max(at_once, 1)):
        distance, first = np.divmod(np.arange(start, min(start + at_once, pairs)), size)
        yield nodes[np.column_stack([first, (first + distance + 1) % size])].astype(np.int32)
    for members in range(3, size):
        if members * math.comb(size, members) > _MOST_LARGER_FAMILIES:
            return
        sets = np.array(list(combinations(np.sort(nodes), members)), np.int32)
        sets = sets[table.states[sets].prod(1, dtype=float) <= _MOST_CELLS]
        turns = [[child, *(p for p in range(members) if p != child)] for child in range(members)]
        yield sets[:, turns].reshape(-1, members)
