"""The priors that the score BDm mixes."""

from typing import Any

import numpy as np
from scipy.special import gammaln

from jaxbn.data.table import Table
from jaxbn.scoring.packing import bucket, pad_nodes, padded_nodes
from jaxbn_kernels.fits import MixtureFit

# The rows that a prior is worth, in each configuration of the parents.
EVEN_PRIORS = (0.25, 1, 4, 16)  # spread evenly over the child's states
LEANING_PRIORS = (0.5, 4, 32, 10**6)  # spread as the child's own frequencies are
LEANING_COST = 4.5  # in nats, since those frequencies are taken from the data

# Large tables are smoother than any Dirichlet expects, so the evidence overcharges for them.
ALLOWANCE, RELIEF = 40.0, 0.9


def mixture_fit(table: Table) -> MixtureFit:
    sizes, priors = np.array(EVEN_PRIORS + LEANING_PRIORS), []
    leans = np.arange(len(sizes)) >= len(EVEN_PRIORS)
    for node, states in enumerate(table.states.tolist()):
        counts = table.frequencies(node).clip(min=0.5)[:, None]
        priors += [sizes[None], sizes * np.where(leans, counts / counts.sum(), 1 / states)]
    entries = table.states + 1
    spare = bucket(max(int(entries.sum()), 16 * padded_nodes(table.nodes))) - entries.sum()
    padded = np.concatenate([*priors, np.ones((spare, len(sizes)))])
    first_state = pad_nodes((entries.cumsum() - table.states).astype(np.int32), 1)
    log_weights = -LEANING_COST * leans - np.logaddexp.reduce(-LEANING_COST * leans)
    parts: Any = padded, gammaln(padded), first_state, log_weights, ALLOWANCE, RELIEF
    return MixtureFit(*parts)
