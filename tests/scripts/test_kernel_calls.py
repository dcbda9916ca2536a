import jax
import numpy as np

from jaxbn_kernels.graphs import reachability
from scripts.kernel_calls import intercepting


def test_a_traced_call_is_not_intercepted_even_if_its_arguments_are_plain():
    graphs, seen = np.zeros((1, 32, 32), bool), []
    with intercepting({"has_cycle": reachability.has_cycle}, lambda name, *_: seen.append(name)):
        jax.eval_shape(lambda: reachability.has_cycle(graphs))
        assert not seen
        reachability.has_cycle(graphs)
    assert seen == ["has_cycle"]
