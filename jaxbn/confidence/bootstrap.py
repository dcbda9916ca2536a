"""From replicates to the arcs' confidence, with a threshold for the consensus."""

import numpy as np

from jaxbn._runtime.progress import progress_bar
from jaxbn._runtime.signals import deferred_interrupt
from jaxbn.confidence.replicates import Replicator, tally
from jaxbn.confidence.settings import MAJORITY
from jaxbn.confidence.strengths import Confidence
from jaxbn.data.table import Table
from jaxbn.errors import warn

NULL_TABLES, NULL_REPLICATES = 19, 20


def estimate_confidence(
    replicator: Replicator, observed: Table, whole: Table, seed: int, progress: bool | None
) -> Confidence | None:
    """None if it was cut short before the first replicate. `whole` has no missing cells."""
    settings, constraints = replicator.settings, replicator.constraints
    real, null = np.random.SeedSequence([seed, 1]).spawn(2)
    total, done, observed = np.zeros(constraints.required.shape), 0, observed.in_fixed_order()
    bar = progress_bar(progress, desc="bootstrap", total=settings.replicates)
    with deferred_interrupt(replicator.clock.interrupt), bar:
        for votes in replicator.batches(observed, settings.replicates, real):
            total, done = total + tally(votes, whole.nodes), done + len(votes)
            bar.update(len(votes))
        if done < settings.replicates:
            warn(f"the bootstrap was cut short after {done} of {settings.replicates} replicates")
        if done == 0:
            return None
        threshold = settings.threshold
        if isinstance(threshold, str):
            threshold = _highest_by_chance(replicator, whole.in_fixed_order(), null)
    caps = constraints.most_parents
    arcs = [(u, v, float(total[u, v])) for u, v in np.argwhere(total).tolist()]
    required = list(map(tuple, np.argwhere(constraints.required).tolist()))
    return Confidence(list(whole.names), done, float(threshold), arcs, required, caps.tolist())


def _highest_by_chance(replicator: Replicator, table: Table, seed: np.random.SeedSequence) -> float:
    """Independent columns pass the highest strength of 19 such tables in one run of 20."""
    highest = 0.0
    count = min(NULL_REPLICATES, replicator.settings.replicates)
    for own in seed.spawn(NULL_TABLES):
        null = table.with_columns_shuffled(np.random.default_rng(own))
        votes = [one for batch in replicator.batches(null, count, own, 1) for one in batch]
        if len(votes) < count:
            warn(
                "there was no time to shuffle the columns, which the 'permutation' threshold "
                "needs, so the consensus uses a threshold of 0.5"
            )
            return MAJORITY
        shares = np.where(replicator.constraints.required, 0, tally(votes, table.nodes) / count)
        highest = max(highest, (shares + shares.T).max())
    return highest
