import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import NODES, POP, densities, genome_of, random_genotypes, random_key, rngs
from jaxbn_kernels.operators.genotypes import (
    count_at_once,
    count_in_turn,
    frequencies,
    frequency_variance,
)
from jaxbn_kernels.operators.selection import (
    Best,
    Population,
    Survivors,
    age_cull,
    elitism,
    lifespan,
    mate,
    tournament,
)

pytestmark = pytest.mark.usefixtures("x64")
COUNTING_FORMS = jax.jit(count_at_once), jax.jit(count_in_turn)


@jax.jit
def statistics(graphs, copies, genome):
    frequency = frequencies(graphs, copies)
    variance = frequency_variance(frequency, genome)
    return frequency, variance, lifespan(variance, 2.0, 5.0)


def random_population(rng, density, kinds=POP):
    graphs = random_genotypes(rng, density, kinds)[rng.integers(kinds, size=POP)]
    return Population(graphs, rng.normal(size=POP), rng.integers(1, 8, POP, np.int32))


def variance_of(graphs, loci):
    return (graphs | graphs.mT).mean(0)[np.triu(loci)].var()


@given(rngs, densities)
def test_both_forms_count_arcs_as_numpy_does(rng, density):
    graphs, copies = random_genotypes(rng, density), rng.integers(0, 4, POP, np.int32)
    for form in COUNTING_FORMS:
        assert np.array_equal(form(graphs, copies), graphs.repeat(copies, 0).sum(0))


@given(rngs, densities, st.sampled_from([1, 2, POP]))
def test_frequencies_variance_and_lifespan(rng, density, kinds):
    graphs, copies = (
        random_population(rng, density, kinds).graphs,
        rng.integers(1, 4, POP, np.int32),
    )
    arcs = random_genotypes(rng, 0.7, 1)[0]
    frequency, variance, span = statistics(graphs, copies, genome_of(arcs))
    graphs = graphs.repeat(copies, 0)
    np.testing.assert_allclose(frequency, (graphs | graphs.mT).mean(0))
    assert float(variance) == pytest.approx(variance_of(graphs, arcs | arcs.T))
    assert float(span) == pytest.approx(2 + 12 * float(variance))
    assert 2 <= span <= 5


def test_tournament_winners_follow_their_rank():
    scores = np.random.default_rng(0).permutation(20_000).astype(float)
    winners = tournament(random_key(np.random.default_rng(0)), scores, 4, 10_000)
    rank = scores[np.asarray(winners.places)] / len(scores)
    assert len(rank) == 10_000
    for quantile in (0.4, 0.7, 0.9):
        assert (rank < quantile).mean() == pytest.approx(quantile**4, abs=0.015)


@given(rngs, densities, st.sampled_from([1, 2, POP]), st.sampled_from([0, 6]))
def test_the_cull_drops_exactly_the_old(rng, density, kinds, older):
    graphs, scores, ages = random_population(rng, density, kinds)
    index = rng.integers(POP, size=POP // 2, dtype=np.int32)
    winners = Survivors(index, np.ones(POP // 2, bool))
    left = age_cull(Population(graphs, scores, ages + older), winners, genome_of(), 2.0, 5.0)
    limit = 2 + 12 * variance_of(graphs[index], ~np.eye(NODES, dtype=bool))
    expected = ages[index] + older <= round(limit, 9)
    if not expected.any():
        expected[scores[index].argmax()] = True
    assert left.alive.tolist() == expected.tolist()


@given(rngs, st.integers(1, POP // 2))
def test_survivors_age_and_mate_with_others(rng, count):
    index = rng.permutation(POP)[: POP // 2].astype(np.int32)
    alive, ages = rng.permutation(POP // 2) < count, rng.integers(1, 5, POP, np.int32)
    mating, new_ages = jax.device_get(
        mate(random_key(rng), Survivors(index, alive), ages / 1, ages)
    )
    living = index[alive].tolist()
    assert mating.first[:count].tolist() == mating.second[:count].tolist() == living
    assert mating.first[count : 2 * count].tolist() == living
    assert {*mating.first, *mating.second} == set(living)
    assert count == 1 or (mating.first != mating.second)[count:].all()
    assert new_ages.tolist() == [*(ages[living] + 1), *[1] * (POP - count)]
    assert np.array_equal(mating.copies, np.bincount(living, minlength=POP))


@given(rngs, st.sampled_from([-1.0, 0.0, 1.0]))
def test_elitism_keeps_the_best_ever(rng, lead):
    graphs, scores, ages = random_population(rng, 0.5)
    old = Best(random_genotypes(rng, 0.5, 1)[0], scores.max() + lead)
    population, best, _ = elitism(Population(*map(jnp.array, (graphs, scores, ages))), old)
    if lead < 0:
        expected = Best(graphs[scores.argmax()], scores.max())
    else:
        expected, worst = old, scores.argmin()
        graphs[worst], scores[worst], ages[worst] = *old, 1
    for found, wanted in zip((*population, *best), (graphs, scores, ages, *expected), strict=True):
        assert np.array_equal(found, wanted)
