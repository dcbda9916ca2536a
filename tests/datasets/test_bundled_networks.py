"""The bundled networks, and arguments that name one."""

import pytest

import jaxbn
from jaxbn.datasets.networks import network_names, resolve_network


def test_the_docstring_names_every_network():
    assert all(f'"{name}"' in jaxbn.load_network.__doc__ for name in network_names())


def test_a_network_is_a_name_or_a_file_with_probabilities(tmp_path):
    asia = resolve_network("ASIA", tmp_path)
    for name in ("a.xmlbif", "a.dot"):
        jaxbn.save(asia, tmp_path / name)
    assert resolve_network("a.xmlbif", tmp_path).edges == asia.edges
    with pytest.raises(jaxbn.InputError, match="no probabilities; give a saved result"):
        resolve_network("a.dot", tmp_path)
