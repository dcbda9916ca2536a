"""Small problems for the methods that test independence."""

import numpy as np
import pandas as pd

from builders import NODES
from jaxbn._runtime.clock import Clock
from jaxbn._runtime.devices import choose_device
from jaxbn.graphs.constraints import constraints_for
from jaxbn.graphs.knowledge import Knowledge
from jaxbn.scores import Workload
from jaxbn.scores.discrete.named import BIC
from jaxbn.search.problem import Problem

EMPTY = np.zeros((NODES, NODES), bool)


def sampled(rng, rows=500):
    """From a random network, with no two tests that tie."""
    columns = []
    for _ in range(NODES):
        parents = [column for column in columns if rng.random() < 0.35][:3]
        states = int(rng.integers(2, 4))
        logits = sum(rng.normal(0, 1.3, (3, states))[parent] for parent in parents)
        columns.append((logits + rng.gumbel(size=(rows, states))).argmax(1))
    return pd.DataFrame(rng.permutation(columns).T)


def problem_for(table, forbidden=EMPTY):
    constraints = constraints_for(table, Knowledge(forbidden=table.edges(forbidden)))
    return Problem.build(table, BIC(), Workload(constraints, choose_device("cpu")), Clock(None))


def pairs_of(matrix):
    return set(map(frozenset, np.argwhere(matrix).tolist()))
