"""Booleans packed 32 to a word, lowest bit first."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, UInt32

WORD = 32


def pack_parents(
    graphs: Bool[Array, "*pop node child"],
) -> UInt32[Array, "*pop word child"]:
    """Pack along the parent axis, so that the child axis stays contiguous and vectorises."""
    *batch, nodes, children = graphs.shape
    padded = jnp.pad(graphs, [(0, 0)] * len(batch) + [(0, -nodes % WORD), (0, 0)])
    words = padded.reshape(*batch, -1, WORD, children).astype(jnp.uint32)
    return (words << jnp.arange(WORD, dtype=jnp.uint32)[:, None]).sum(-2, dtype=jnp.uint32)


def unpack(words: UInt32[Array, "*batch word"]) -> UInt32[Array, "*batch word 32"]:
    """Each word's bits, as zeros and ones."""
    return (words[..., None] >> jnp.arange(WORD, dtype=jnp.uint32)) & 1
