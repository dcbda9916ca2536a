"""The operators of PSX, hybrid-SLA, AESL-GA, EKGA-BN and SIGA, each against its definition."""

import math
from collections import Counter

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxbn
import oracles
from builders import (
    MANY,
    NODES,
    PAIRS,
    POP,
    UPPER,
    assert_rates,
    densities,
    genome_of,
    joined,
    random_dags,
    random_genotypes,
    random_key,
    rngs,
)
from jaxbn import operators as op
from jaxbn_kernels._runtime.draws import key_for
from jaxbn_kernels.graphs.constraints import DeviceConstraints, constrain
from jaxbn_kernels.operators.crowding import copy_better_neighbours, limited_tournament
from jaxbn_kernels.operators.elite import Elite, consult_elite, disputed_arc_chances
from jaxbn_kernels.operators.genotypes import locus_distances
from jaxbn_kernels.operators.mutation import AlleleOdds, per_locus_mutation
from jaxbn_kernels.operators.selection import fitness, roulette, tournament
from jaxbn_kernels.operators.structure import drop_covered_reversals, learn_blankets

pytestmark = pytest.mark.usefixtures("x64")
EMPTY = np.zeros_like(PAIRS)
LOCI = NODES * (NODES - 1) // 2


def distance(a, b):
    return joined(a ^ b).sum() // 2


def close_relatives(rng, kinds):
    """Many copies, and many graphs a locus or two apart."""
    graphs = random_genotypes(rng, 0.4, 1).repeat(kinds, 0)
    changed = joined(random_genotypes(rng, 0.04, kinds))
    graphs = np.where(changed, random_genotypes(rng, 0.7, kinds), graphs)
    graphs, kind = np.unique(graphs[rng.integers(kinds, size=POP)], axis=0, return_inverse=True)
    return graphs[kind.ravel()], rng.normal(size=POP)[kind.ravel()]


def situation(stalled=0):
    return op.Situation(0.0, stalled, None, None, None, None)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([-10, -2, -6, -4], [0, 1, 0.5, 0.75]),
        ([-3, -3, -3, -3], [1, 1, 1, 1]),
        ([-np.inf, -2, -6, -4], [0, 1, 0, 0.5]),
        ([-np.inf, -2, -2, -np.inf], [0, 1, 1, 0]),
    ],
)
def test_roulette_follows_fitness(scores, expected):
    scores = np.array(scores, float)
    assert fitness(scores).tolist() == expected
    places = roulette(key_for(0, 0), scores, MANY).places
    assert_rates(np.eye(4)[places], np.divide(expected, sum(expected)))


@given(rngs)
def test_truncation_keeps_the_better_half(rng):
    scores = rng.integers(9, size=POP).astype(float)
    places = op.Truncation()(None, op.Population(None, scores, None), None).places.tolist()
    assert len(set(places)) == POP // 2
    assert sorted(scores[places]) == sorted(scores)[POP // 2 :]


@given(rngs, st.sampled_from([1, 2, 4, POP]))
def test_the_limited_tournament_turns_crowds_away(rng, kinds):
    (graphs, scores), key, wanted = close_relatives(rng, kinds), random_key(rng), POP // 2
    expected, held = [], Counter()
    for draw, place in enumerate(tournament(key, scores, 4, 21 * wanted).places.tolist()):
        if held[graphs[place].tobytes()] <= 0.4 * wanted or draw >= 20 * wanted:
            held[graphs[place].tobytes()] += 1
            expected.append(place)
    assert limited_tournament(key, graphs, scores, 4, 0.4).places.tolist() == expected[:wanted]


@given(rngs, densities)
def test_distances_count_loci(rng, density):
    graphs, others = random_genotypes(rng, density, 5), random_genotypes(rng, 0.5, 3)
    expected = [[distance(a, b) for b in others] for a in graphs]
    assert jax.jit(locus_distances)(graphs, others).tolist() == expected


def test_half_of_the_survivors_copy_their_best_neighbour():
    rng, copied = np.random.default_rng(0), []
    for kinds in [12, POP] * 150:
        (graphs, scores), places = close_relatives(rng, kinds), np.arange(POP // 2, dtype=np.int32)
        survivors = op.Survivors(places, np.ones(POP // 2, bool))
        found = copy_better_neighbours(random_key(rng), graphs, scores, survivors, 10).places
        for place, new in zip(places, found.tolist(), strict=True):
            best = max(
                scores[other] for other in places if distance(graphs[place], graphs[other]) <= 1
            )
            if len(set(scores[places])) > 10 and best > scores[place]:
                assert new == place or scores[new] == best
                copied.append(new != place)
            else:
                assert new == place
    assert len(copied) > 300
    assert np.mean(copied) == pytest.approx(0.5, abs=0.07)


def cross_many(crossover):
    mating = op.Mating(*np.array([[0], [1], [1]], np.int32).repeat(MANY, 1), np.zeros(MANY))
    graphs = jnp.array([UPPER, UPPER.T]).repeat(MANY // 2, 0).at[1].set(UPPER.T)
    return np.asarray(crossover(key_for(0, 0), graphs, mating, genome_of()))


@pytest.mark.parametrize("share", [0.5, 0.75])
def test_uniform_crossover_takes_whole_loci(share):
    children = cross_many(op.UniformCrossover(share))
    assert (children ^ children.mT == PAIRS).all()
    assert_rates(children, share * UPPER + (1 - share) * UPPER.T)


def test_parent_set_crossover_takes_whole_parent_sets():
    children = cross_many(op.ParentSetCrossover())
    from_first = (children == UPPER).all(1)
    assert (from_first ^ (children == UPPER.T).all(1)).all()
    assert_rates(from_first[:, 1:] & from_first[:, :-1], 0.25)


@given(rngs)
def test_a_child_copies_a_blanket_from_the_elite(rng):
    graphs, children = random_dags(rng, 0.3), random_genotypes(rng, 0.6)
    copies, scores = (
        np.bincount(rng.integers(POP, size=POP // 2), minlength=POP),
        rng.normal(size=POP),
    )
    mating = op.Mating(*[copies.astype(np.int32)] * 3, scores)
    found = learn_blankets(
        random_key(rng), *map(jnp.array, (children, graphs)), mating, genome_of(), 0.1
    )
    elite = sorted(np.arange(POP).repeat(copies), key=scores.__getitem__)[-2:]
    lessons = []
    for teacher in graphs[elite]:
        for node in range(NODES):
            blanket = teacher[node] | teacher[:, node] | teacher[:, teacher[node]].any(1)
            lessons.append(
                (joined(np.arange(NODES) == node + EMPTY) | np.outer(blanket, blanket), teacher)
            )
    assert np.array_equal(found[: POP // 2], children[: POP // 2])
    for child, new in zip(children[POP // 2 :], np.asarray(found)[POP // 2 :], strict=True):
        assert any(np.array_equal(new, np.where(*lesson, child)) for lesson in lessons)


@given(rngs, densities)
def test_only_covered_reversals_are_dropped(rng, density):
    before, after = random_dags(rng, density), random_genotypes(rng, 0.8)
    expected = after.copy()
    for g, u, v in np.argwhere(before & after.mT):
        parents_u, parents_v = (set(np.flatnonzero(before[g, :, end])) for end in (u, v))
        expected[g, v, u] = parents_v != parents_u | {u}
    assert np.array_equal(drop_covered_reversals(before, jnp.array(after)), expected)


@pytest.mark.parametrize(("stalled", "loci"), [(0, 1), (5, 2), (100, 4)])
def test_more_loci_mutate_as_progress_stalls(stalled, loci):
    graphs = jnp.zeros((MANY, NODES, NODES), bool)
    mutated = op.StructureMutation()(key_for(0, 0), graphs, genome_of(), situation(stalled))
    assert np.sum(np.asarray(mutated.graphs)) / MANY == pytest.approx(loci, rel=0.03)


def test_a_mutation_may_spare_the_survivors():
    graphs = jnp.zeros((MANY, NODES, NODES), bool)
    mutants = np.asarray(op.PerLocusMutation(0.2, True)(key_for(0, 0), graphs, genome_of()))
    assert not mutants[: MANY // 2].any()
    assert_rates(mutants[MANY // 2 :], 0.1 * PAIRS)


def test_a_locus_mutates_with_the_chance_of_its_allele():
    rng = np.random.default_rng(0)
    graph, (arc, absent) = (
        random_genotypes(rng, 0.6, 1)[0],
        rng.random((2, NODES, NODES), np.float32),
    )
    alleles = AlleleOdds(arc, arc.T, np.maximum(absent, absent.T))
    graphs = jnp.array(graph[None].repeat(MANY, 0))
    mutants = per_locus_mutation(key_for(0, 0), graphs, genome_of(), jnp.full(MANY, 0.7), alleles)
    chances = 0.7 * PAIRS * np.select([graph, graph.T], [arc, arc.T], alleles.absent)
    assert_rates(joined(graphs ^ mutants), chances)


def test_random_seeding_ignores_mi_and_sparse_seeding_follows_an_order():
    assert_rates(op.RandomSeeding()(key_for(0, 0), genome_of(), MANY), PAIRS / 4)
    sparse = np.asarray(op.SparseSeeding(1)(key_for(0, 0), genome_of(), MANY))
    assert_rates(sparse, PAIRS * NODES / LOCI / 2)
    assert all(map(oracles.is_dag, sparse[:300]))


def test_the_elite_steers_as_published():
    rng, shifts, most_room = np.random.default_rng(0), set(), np.full(NODES, 5, np.int32)
    for kinds in [2, 4, POP] * 40:
        graphs, scores = close_relatives(rng, kinds)
        if kinds == POP:
            graphs = random_genotypes(rng, rng.random((POP, 1, 1)))
        if np.ptp(scores) == 0:
            continue
        threshold, progress = rng.choice([0.1, 0.5, 0.7, 1.0]), rng.random()
        before = Elite(threshold, rng.integers(1, 6, NODES, np.int32), most_room, EMPTY)
        elite, guidance = consult_elite(graphs, scores, genome_of(), before, most_room, progress)

        fit = (scores - scores.min()) / np.ptp(scores)
        members, weights = graphs[fit >= threshold], fit[fit >= threshold]
        size, alike = (
            len(members),
            Counter(distance(one, graphs[scores.argmax()]) for one in members),
        )
        entropy = -sum(n / size * math.log2(n / size) for n in alike.values())
        most = (LOCI + 1) * math.log2(size) / size
        shift = int(entropy > (0.6 - 0.1 * progress) * most and threshold < 1)
        shift -= int(entropy < (0.2 - 0.1 * progress) * most and threshold > 0.5)
        assert float(elite.threshold) == pytest.approx(threshold + 0.01 * shift)
        shifts.add(shift)

        seen = 1 + members.any(0).sum(0)
        room = before.room - (before.room > seen) + (before.room < np.minimum(seen, 5))
        assert elite.room.tolist() == room.tolist()
        assert np.array_equal(elite.common, members.all(0))
        np.testing.assert_allclose(guidance.chances, 0.01 + 0.99 * (1 - fit))
        for factor, holds in zip(
            guidance.alleles, (members, members.mT, ~joined(members)), strict=True
        ):
            share = np.average(holds, 0, weights)
            np.testing.assert_allclose(factor, 0.01 + 0.99 * (1 - share), atol=1e-3)
    assert shifts == {-1, 0, 1}


def test_a_flat_population_keeps_its_elite():
    room, graphs = np.full(NODES, 5, np.int32), random_genotypes(np.random.default_rng(0), 0.5)
    before = Elite(np.float64(0.7), room, np.full(NODES, -1, np.int32), UPPER)
    elite, guidance = consult_elite(graphs, np.zeros(POP), genome_of(), before, room, 0.5)
    assert all(np.array_equal(*pair) for pair in zip(elite, before, strict=True))
    np.testing.assert_allclose(guidance.chances, 1)
    np.testing.assert_allclose(guidance.alleles, 0.01 + 0.99 * 2 / 3, rtol=1e-6)


@given(rngs)
def test_survivors_mutate_the_arcs_that_are_not_common(rng):
    graphs, common = random_genotypes(rng, 0.2), random_genotypes(rng, 0.15, 1)[0]
    chances, alleles = disputed_arc_chances(graphs, genome_of(), common)
    surplus = graphs.sum((1, 2)) - common.sum()
    expected = [1 / d if d > 0 else float(d == 0) for d in surplus[: POP // 2]]
    assert chances.tolist() == pytest.approx(expected + [0] * (POP // 2))
    assert np.array_equal(alleles, [~common, ~common.T, EMPTY])


@given(rngs, densities)
def test_a_full_node_keeps_the_parents_that_are_preferred(rng, density):
    room, preference = (
        rng.integers(0, 5, NODES, np.int32),
        rng.integers(0, 4, PAIRS.shape, np.int32),
    )
    graphs = (rng.random((POP, NODES, NODES)) < density) & PAIRS
    constraints = DeviceConstraints(EMPTY, PAIRS, room, preference * 2**28)
    kept = np.asarray(constrain(random_key(rng), jnp.array(graphs), constraints, 2**20))
    assert np.array_equal(kept.sum(1), np.minimum(graphs.sum(1), room))
    assert (
        np.where(kept, preference, 9).min(1) >= np.where(graphs & ~kept, preference, 0).max(1)
    ).all()


def test_an_adaptive_mutation_hears_how_the_run_stands_and_may_lower_the_cap():
    heard, crowds = [], []

    class Listener(op.AdaptiveMutation):
        needs_scores = True

        def __call__(self, key, graphs, genome, situation):
            heard.append((situation.progress, situation.stalled, situation.memory))
            assert situation.scores.shape == (POP,)
            room = np.minimum(situation.constraints.room, 1)
            return op.Mutated(graphs, len(heard), situation.constraints._replace(room=room))

    def watch(generation):
        crowds.append(int((generation.population.sum(1).max(1) > 1).sum()))

    method = jaxbn.GeneticAlgorithm(population=POP, generations=8, mutation=Listener())
    history = jaxbn.learn(jaxbn.load_network("asia").sample(900), method, callback=watch).history
    stalled = history.groupby("best_score").cumcount()
    assert heard == [(g / 8, stalled[g], g or None) for g in range(8)]
    assert crowds[0] > 1 >= max(crowds[1:])  # the best graph ever may come back
    assert history.evaluations[1] == POP + POP * 3 // 2
