"""The clock, which leaves compilation out of a run's time."""

import numpy as np

from jaxbn._runtime.clock import Clock


def test_compiling_in_several_threads_counts_once():
    clock = Clock(None)
    for span in ((2, 3), (1, 4), (6, 8), (3.5, 5), (7, 7.5)):
        clock._note(*span)
    assert clock.without_compiling(np.array([0.5, 2, 5.5, 10])).tolist() == [0.5, 1, 1.5, 4]
