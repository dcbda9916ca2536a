"""The scikit-learn estimator."""

import numpy as np
from sklearn.base import clone

import jaxbn
from builders import text_frame


def seeds_of_two_fits(random_state):
    learner = clone(jaxbn.StructureLearner(method="tabu", random_state=random_state))
    return [learner.fit(text_frame("base")).result_.seed for _ in range(2)]


def test_random_state_is_scikit_learns():
    assert seeds_of_two_fits(np.int64(7)) == [7, 7]
    first, second = drawn = seeds_of_two_fits(np.random.RandomState(3))
    assert first != second
    assert seeds_of_two_fits(np.random.RandomState(3)) == drawn
    np.random.seed(3)  # noqa: NPY002
    assert seeds_of_two_fits(None) == drawn
