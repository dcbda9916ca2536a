"""NumPy generators for the draws that are made on the host."""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from jaxbn_kernels.types import RandomKey


def host_generator(key: RandomKey) -> np.random.Generator:
    """For the draws that a generation makes on the host."""
    return np.random.default_rng(np.asarray(jax.random.key_data(key)))


def generator_at(state: Mapping[str, Any]) -> np.random.Generator:
    """One that goes on from another's `bit_generator.state`."""
    rng = np.random.default_rng()
    rng.bit_generator.state = state
    return rng
