"""The probabilities of crossover and mutation in CGASA and GASA."""

import math

import numpy as np
import pytest
from hypothesis import given

from builders import (
    MANY,
    POP,
    rngs,
)
from jaxbn import CGASA, GASA
from jaxbn import operators as op
from jaxbn_kernels._runtime.draws import key_for
from jaxbn_kernels.operators.rates import standings


def rates_at(rate, fitness, centre=0.5, mean=0.5, span=1.0):
    standing = op.Standing(np.full(MANY, fitness), np.full(MANY, centre), *np.array([mean, span]))
    return np.asarray(rate(key_for(0, 0), standing))


@pytest.mark.parametrize(("rate", "top"), [(CGASA.crossover_rate, 1), (CGASA.mutation_rate, 0.6)])
def test_the_three_ranges_of_the_cloud_rates(x64, rate, top):
    assert set(rates_at(rate, 0.49)) == {top}
    assert set(rates_at(rate, 0.951)) == set(rates_at(rate, 0.96, mean=0.99)) == {0.2}
    for fitness in (0.6, 0.95):
        deviations = (fitness - 0.5) / np.sqrt(-2 * np.log(rates_at(rate, fitness) / top))
        assert deviations.mean() == pytest.approx(1 / 3, rel=0.005)
        assert deviations.std() == pytest.approx(1 / 30, rel=0.03)


def test_the_floor_can_be_switched_off(x64):
    plain = op.CloudRate(peak=0.8, unfit=0.3, floor=None, fuzz=0)
    np.testing.assert_allclose(rates_at(plain, 1.0), 0.8 * math.exp(-9 / 8))
    assert set(rates_at(plain, 0.96, mean=0.99)) == {0.3}
    assert set(rates_at(plain, 1.0, centre=1.0, mean=1.0, span=0.0)) == {0.8}


def test_linear_rates_fall_to_zero_unless_the_population_is_flat(x64):
    found = [rates_at(op.LinearRate(0.8, 0.3), fitness)[0] for fitness in (0.4, 0.5, 0.75, 1.0)]
    assert found == pytest.approx([0.3, 0.8, 0.4, 0])
    assert set(rates_at(GASA.mutation_rate, 1.0, mean=1.0, span=0.0)) == {0.6}


@given(rngs)
def test_a_pair_stands_by_its_better_graph(x64, rng):
    scores, places = rng.normal(size=POP), rng.integers(POP, size=POP, dtype=np.int32)
    fit = (scores - scores.min()) / np.ptp(scores)
    a, b = fit[places[::2]], fit[places[1::2]]
    expected = np.maximum(a, b), (a + b) / 2, fit.mean(), 1, fit[places], fit.mean(), fit.mean(), 1
    pairs, singles = standings(scores, places)
    for found, wanted in zip((*pairs, *singles), expected, strict=True):
        np.testing.assert_allclose(found, wanted)
