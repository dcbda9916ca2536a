"""Learning from tables with gaps and interventions."""

import numpy as np
import pandas as pd

MECHANISMS = ("at random", "by other columns")


def with_gaps(frame: pd.DataFrame, share: float, mechanism: str, seed: int) -> pd.DataFrame:
    """Remove this share of all cells.

    "By other columns" keeps a quarter of the columns whole. Each other column is four times as
    likely to lose a cell where one of those holds its commonest state, or where it does not.
    """
    rng, chance = np.random.default_rng(seed), np.ones(frame.shape)
    if mechanism == "by other columns":
        whole = rng.permutation(frame.shape[1])[: frame.shape[1] // 4]
        for column in range(frame.shape[1]):
            cause = frame.iloc[:, rng.choice(whole)]
            chance[:, column] += 3 * ((cause == cause.mode()[0]) ^ (rng.random() < 0.5))
        chance[:, whole] = 0
    return frame.mask(rng.random(frame.shape) < share * chance / chance.mean())
