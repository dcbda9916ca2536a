"""Random numbers are the same in every release of JAX."""

import jax
import jax.numpy as jnp
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxbn_kernels._runtime import philox
from jaxbn_kernels._runtime.draws import key_for


def test_philox_gives_the_published_words():
    """The known answers of Random123."""
    assert philox.block((0, 0), (0,) * 4) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)
    ones = (philox.LOW,) * 4
    assert philox.block(ones[:2], ones) == (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)


@settings(max_examples=10)
@given(st.integers(0, 2**53), st.integers(0, 2**32 - 1))
def test_keys_are_those_of_jaxs_own_philox(x64, seed, step):
    def draws(key):
        return [jax.random.bits(own, (2, 3), jnp.uint32) for own in (key, *jax.random.split(key))]

    theirs = draws(jax.random.fold_in(jax.random.key(seed, impl="philox4x32"), step))
    np.testing.assert_array_equal(draws(key_for(seed, step)), theirs)
    on_device = jax.random.fold_in(jax.random.key(seed, impl=philox.PHILOX), step)
    np.testing.assert_array_equal(draws(on_device), theirs)


def test_long_draws_are_the_same_in_every_release_of_jax(x64):
    bits = jax.random.bits(jax.random.key(5, impl=philox.PHILOX), (2,), jnp.uint64)
    assert bits.tolist() == [9777512416332304945, 16756843933320581454]
