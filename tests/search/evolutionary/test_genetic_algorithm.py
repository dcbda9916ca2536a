"""Whole runs of the genetic methods."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxbn
import oracles
from builders import (
    NODES,
    POP,
    QUICK,
    frame_of,
    random_dags,
    random_table,
    rngs,
    text_frame,
)
from jaxbn import DMGABN, MIGA
from jaxbn import operators as op
from jaxbn.search.evolutionary import evolution

BASE = text_frame("base")
ASIA = jaxbn.load_network("asia").sample(900)
METHODS = [QUICK, MIGA(population=POP, generations=20)]
each_method = pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)


@each_method
@settings(max_examples=20)
@given(rngs, st.integers(1, 4))
def test_constraints_hold_after_every_operator(method, rng, cap):
    table, required = random_table(rng, most_states=3), random_dags(rng, 0.15, 1)[0]
    required &= required.cumsum(0) <= cap
    forbidden = (rng.random((NODES, NODES)) < 0.3) & ~required

    def check(graphs):
        graphs = np.asarray(graphs)
        assert graphs[:, required].all()
        assert not graphs[:, forbidden].any()
        assert graphs.sum(1).max() <= cap

    def mutation(key, graphs, genome):
        check(graphs)
        return method.mutation(key, graphs, genome)

    def repair(rng, arcs):
        graphs = np.zeros((arcs.graph.max() + 1, NODES, NODES), bool)
        graphs[arcs.graph, arcs.parent, arcs.child] = True
        check(graphs)
        assert not any(map(oracles.is_dag, graphs))
        return method.repair(rng, arcs)

    def callback(generation):
        check(generation.population)
        assert all(map(oracles.is_dag, generation.population))

    result = jaxbn.learn(
        frame_of(table),
        dataclasses.replace(method, generations=4, mutation=mutation, repair=repair),
        max_parents=cap,
        required=table.edges(required),
        forbidden=table.edges(forbidden),
        callback=callback,
    )
    check(table.adjacency(result.edges)[None])
    assert result.score == pytest.approx(oracles.bic(table, table.adjacency(result.edges)))


def test_a_flat_population_skips_selection():
    def always_join(key, graphs, genome):
        return graphs.at[:, 0, 1].set(True).at[:, 1, 0].set(False)

    method = dataclasses.replace(QUICK, generations=3, mutation=always_join)
    history = jaxbn.learn(BASE[["rain", "wet"]], method).history
    # Elitism takes one place in each generation; selection would have taken half.
    assert history.survivors[1] <= POP // 2
    assert history.survivors[2:].tolist() == [POP - 1] * 2


def test_swapping_every_operator_turns_miga_into_dm_gabn():
    swapped = dataclasses.replace(
        METHODS[1],
        repair=op.FlipDeleteRestore(),
        selection=op.AgeCull(),
        crossover=op.RareArcCrossover(),
        mutation=op.OneLocusMutation(),
    )
    means = [jaxbn.learn(ASIA, m).history.mean_score for m in (swapped, *METHODS)]
    assert means[0].equals(means[1])
    assert not means[0].equals(means[2])


@pytest.mark.parametrize(
    "make",
    [
        lambda: DMGABN(population=7),
        lambda: DMGABN(generations=-1),
        lambda: DMGABN(test_level=2),
        lambda: DMGABN(repair="flip"),
        lambda: MIGA(selection=op.AgeCull),
        lambda: op.AgeCull(min_lifespan=4, max_lifespan=3),
        lambda: op.Tournament(0),
        lambda: DMGABN(selection=op.OrderRepair()),
        lambda: DMGABN(repair_children="no"),
        lambda: jaxbn.MMHC(most_given=-1),
        lambda: jaxbn.Exact(search="memetic"),
    ],
)
def test_settings_are_checked_when_they_are_made(make):
    with pytest.raises(jaxbn.InputError, match="must be"):
        make()


def test_a_population_too_large_is_refused(monkeypatch):
    monkeypatch.setattr(evolution, "MOST_POPULATION_BYTES", 1000)
    with pytest.raises(jaxbn.InputError, match="smaller population"):
        jaxbn.learn(BASE, "dm-gabn")
