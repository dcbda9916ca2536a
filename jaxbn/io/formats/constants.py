"""A second state, of probability zero, for a node of one: pyAgrum, bnlearn and GeNIe need two."""

import numpy as np

from jaxbn.models.network import Network

NEVER = "_never_"


def with_second_states(network: Network) -> Network:
    tables = {}
    for node, parents in network.parents.items():
        table = network.tables[node]
        table = np.pad(table, ((0, 0), (0, 1))) if table.shape[1] == 1 else table
        width, block = table.shape[1], table.shape[1]  # the cells under one state of a parent
        for parent in reversed(parents):
            if len(network.states[parent]) == 1:
                table = table.reshape(-1, block).repeat(2, 0)
            block *= max(len(network.states[parent]), 2)
        tables[node] = table.reshape(-1, width)
    states = {node: own + [NEVER] * (len(own) == 1) for node, own in network.states.items()}
    return Network(network.name, states, network.parents, tables)


def without_second_states(network: Network) -> Network:
    states = {node: own[:1] if own[1:] == [NEVER] else own for node, own in network.states.items()}
    tables = {}
    for node, parents in network.parents.items():
        family = [*parents, node]
        table = network.tables[node].reshape([len(network.states[member]) for member in family])
        kept = tuple(slice(len(states[member])) for member in family)
        tables[node] = table[kept].reshape(-1, len(states[node]))
    return Network(network.name, states, network.parents, tables)
