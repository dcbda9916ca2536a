"""Changes made on the host, written back into the population."""

from functools import partial

import jax
from jaxtyping import Array, Int32

from jaxbn_kernels.types import Graphs


@partial(jax.jit, donate_argnames="graphs")
def write_arcs(graphs: Graphs, edits: Int32[Array, "4 edit"]) -> Graphs:
    """Each edit is (graph, parent, child, present). Those outside the population are padding."""
    graph, parent, child, present = edits
    return graphs.at[graph, parent, child].set(present != 0, mode="drop")
