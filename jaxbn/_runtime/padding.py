"""Array sizes rounded up to a few buckets, so that tables of about one size share programs."""

import numpy as np
from jaxtyping import Shaped


def bucket(size: int, per_doubling: int = 1, least_step: int = 1) -> int:
    """Round up to one of `per_doubling` evenly spaced sizes between two powers of two."""
    step = max(least_step, (1 << size.bit_length() >> 1) // per_doubling)
    return -(-size // step) * step


def padded_nodes(nodes: int) -> int:
    """The side of the population tensor. The added nodes have one state and never an arc."""
    return bucket(nodes, per_doubling=16, least_step=8)


def width_for(members: int) -> int:
    """The places in a list of families."""
    return bucket(max(8, members))


def pad_nodes(
    values: Shaped[np.ndarray, "*node"], fill: float = 0
) -> Shaped[np.ndarray, "*padded"]:
    padded = np.full((padded_nodes(len(values)),) * values.ndim, fill, values.dtype)
    padded[(slice(len(values)),) * values.ndim] = values
    return padded
