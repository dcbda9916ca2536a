"""How strongly each pair of columns is related."""

import numpy as np
from jaxtyping import Float64
from scipy.special import chdtrc

from jaxbn.scoring.packing import pad_nodes
from jaxbn.scoring.scorer import Scorer
from jaxbn.scoring.terms import family_score, price, score_quantum, set_fit
from jaxbn_kernels.association import Association, associate


def pairwise_association(scorer: Scorer) -> Association:
    """Identifiers count as related to nothing: they would be every column's strongest partner."""
    table = scorer.table
    likelihood = family_score(table, set_fit(table), price(table, 0))
    states = np.where(table.is_informative, table.states, 1)
    pairs = np.outer(table.is_informative, table.is_informative) & ~np.eye(table.nodes, dtype=bool)
    # Without masks, both ends of a pair gain the same.
    families = np.argwhere(np.tril(pairs) if table.masks is None else pairs).astype(np.int32)
    alone = scorer.families(np.arange(table.nodes, dtype=np.int32)[:, None], likelihood)
    child, parent = families.T
    gain = np.zeros(pairs.shape)
    gain[parent, child] = scorer.families(families, likelihood) - alone[child]
    gain[gain <= 2 * score_quantum(table)] = 0  # rounding, which nMI would blow up
    rows = table.rows_for_child.astype(np.float64)
    return associate(pad_nodes(gain), pad_nodes(states, 1).astype(np.int32), pad_nodes(rows))


def p_values(association: Association) -> Float64[np.ndarray, "node node"]:
    """Of the G-tests; 1 without freedom. On the host, so that every device decides alike."""
    g, freedom = np.asarray(association.g_statistic), np.asarray(association.degrees_of_freedom)
    return np.where(freedom > 0, chdtrc(freedom.clip(min=1), g), 1.0)
