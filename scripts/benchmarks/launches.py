"""What a generation asks of a GPU, counted on the CPU."""

import weakref
from collections import Counter
from typing import Any
from unittest import mock

import jax
import numpy as np

import jaxbn
from jaxbn._runtime.devices import Device
from jaxbn.search.memetic import growth
from scripts.benchmarks.cases import Case
from scripts.benchmarks.table import Options, Rows
from scripts.kernel_calls import intercepting, programs

COUNTS = ("launches", "arrays sent", "KB sent", "waits", "KB back")


def launches(cases: list[Case], options: Options) -> Rows:
    """Programs launched, arrays sent to the device and results waited for, in a mean generation.
    Only waits in Python are counted, not those of loops inside a program.
    """
    for case in cases:
        for method in (jaxbn.DMGABN(generations=30), jaxbn.CGASA(generations=30), jaxbn.Memetic()):
            first, *later = _traffic(case, method)
            means = {name: f"{(later[-1][name] - first[name]) / len(later):.1f}" for name in COUNTS}
            yield {"case": case.name, "method": method.name} | means


def _traffic(case: Case, method: Any) -> list[Counter[str]]:
    """The running totals after each generation."""
    counts, totals = Counter[str](), []
    fetched: Any = weakref.WeakValueDictionary()

    def launch(_: str, program: Any, *arguments: Any) -> Any:
        traced = jax.tree.leaves(program.trace(*arguments).args_info)
        held = [leaf for leaf in jax.tree.leaves(arguments) if isinstance(leaf, jax.Array)]
        hosted = [
            leaf.nbytes for leaf in jax.tree.leaves(arguments) if isinstance(leaf, np.ndarray)
        ]
        counts.update(
            {"launches": 1, "arrays sent": len(traced) - len(held), "KB sent": sum(hosted) / 1000}
        )
        return program(*arguments)

    def watched(fetch: Any) -> Any:
        def fetch_and_count(value: Any, *rest: Any, **named: Any) -> Any:
            leaves = jax.tree.leaves(value) if isinstance(value, tuple) else [value]
            # An array keeps its copy on the host.
            if new := [x for x in leaves if isinstance(x, jax.Array) and id(x) not in fetched]:
                counts.update({"waits": 1, "KB back": sum(x.nbytes for x in new) / 1000})
                fetched.update({id(x): x for x in new})
            return fetch(value, *rest, **named)

        return fetch_and_count

    jaxbn.learn(case.frame, method)
    with (
        intercepting(programs(), launch),
        # As on a GPU: one thread, and large batches.
        mock.patch.object(Device, "cores", 1),
        mock.patch.object(growth, "_SCORED_AT_ONCE", growth._SCORED_AT_ONCE * growth._GPU_IN_CORES),
        mock.patch.object(np, "asarray", watched(np.asarray)),
        mock.patch.object(jax, "device_get", watched(jax.device_get)),
    ):
        jaxbn.learn(case.frame, method, callback=lambda _: totals.append(counts.copy()))
    return totals
