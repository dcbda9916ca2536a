"""How time and memory grow, how near counting is to the machine's limit, and what a GPU is sent."""

import json
import subprocess
import sys
import time
import timeit
import weakref
from argparse import Namespace
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import psutil

import jaxbn
from cases import Case, Rows, own_cache
from jaxbn._runtime.devices import Device, choose_device
from jaxbn.data.encoding import encode
from jaxbn.graphs.constraints import Constraints
from jaxbn.scores import Workload
from jaxbn.scores.discrete.named import BIC
from jaxbn.search.memetic import growth as growing
from jaxbn_kernels.scores.counts import sum_over_words
from kernel_calls import intercepting, programs

_ONE_RUN = """
import json, sys
from jaxbn.experiments.sweeps import memory, plan, task
from learners import peak_megabytes
(run,) = plan.plan_for(json.loads(sys.argv[1])).runs
record = json.loads(task.perform(run.source, task.Task(run.labels, run.request, None)))
print(json.dumps([record["run"]["seconds"], peak_megabytes(), memory.bytes_for(run)]))
"""


def launches(case: Case, options: Namespace, folder: Path) -> Rows:
    """In a mean generation: programs launched, arrays sent to the device, and waits for it."""
    for method in (jaxbn.DMGABN(generations=30), jaxbn.CGASA(generations=30), jaxbn.Memetic()):
        totals = _traffic(case, method)
        generations = len(totals) - 1
        each = {name: (count - totals[0][name]) / generations for name, count in totals[-1].items()}
        yield {"method": method.name} | {
            name: f"{each.get(name, 0):.1f}"
            for name in ("launches", "sent", "KB sent", "waits", "KB back")
        }


def _traffic(case: Case, method: Any) -> list[Counter[str]]:
    counts, totals = Counter[str](), []
    fetched: Any = weakref.WeakValueDictionary()

    def launch(_: str, program: Any, *arguments: Any) -> Any:
        traced = jax.tree.leaves(program.trace(*arguments).args_info)
        held = [leaf for leaf in jax.tree.leaves(arguments) if isinstance(leaf, jax.Array)]
        hosted = [
            leaf.nbytes for leaf in jax.tree.leaves(arguments) if isinstance(leaf, np.ndarray)
        ]
        counts.update(
            {"launches": 1, "sent": len(traced) - len(held), "KB sent": sum(hosted) / 1000}
        )
        return program(*arguments)

    def watched(fetch: Any) -> Any:
        def fetch_and_count(value: Any, *rest: Any, **named: Any) -> Any:
            leaves = jax.tree.leaves(value) if isinstance(value, tuple) else [value]
            # An array keeps its copy on the host.
            if new := [x for x in leaves if isinstance(x, _ARRAY) and id(x) not in fetched]:
                counts.update({"waits": 1, "KB back": sum(x.nbytes for x in new) / 1000})
                fetched.update({id(x): x for x in new})
            return fetch(value, *rest, **named)

        return fetch_and_count

    _ARRAY = type(jnp.zeros(()))
    jaxbn.learn(case.frame, method)
    with (
        intercepting(programs(), launch),
        # As on a GPU: one thread, and large batches.
        mock.patch.object(Device, "cores", 1),
        mock.patch.object(
            growing, "_SCORED_AT_ONCE", growing._SCORED_AT_ONCE * growing._GPU_IN_CORES
        ),
        mock.patch.object(np, "asarray", watched(np.asarray)),
        mock.patch.object(jax, "device_get", watched(jax.device_get)),
    ):
        jaxbn.learn(case.frame, method, callback=lambda _: totals.append(counts.copy()))
    return totals


def counting(case: Case, options: Namespace, folder: Path) -> Rows:
    """10^9 tests a second of whether a row is in a cell: by both kernels, and by a bare loop."""
    rng, table, device = (
        np.random.default_rng(options.seed),
        encode(case.frame),
        choose_device("cpu"),
    )
    with device.active():
        none = np.zeros((table.nodes,) * 2, bool)
        scorer = BIC().prepare(table, Workload(Constraints.only(none), device, 200))
        bits = 32 * len(scorer.counter.packed.weights)
        pairs = np.argwhere(table.joinable).astype(np.int32)
        pairs = rng.permutation(pairs[table.states[pairs].prod(1) <= 16])
        singly = _best_of(lambda: scorer.families(pairs))
        distinct = pairs[pairs[:, 0] < pairs[:, 1]][:128]
        before = _best_of(lambda: scorer.extender(table.joinable))
        together = _best_of(lambda: list(scorer.extender(table.joinable)(distinct)))
        left, right = jax.device_put(rng.integers(2**63, size=(2, 256, 256), dtype=np.uint64))
        bare = _best_of(lambda: _bare_loop(left, right).block_until_ready())
    sets = [*map(list, distinct), *([node] for node in np.unique(distinct[:, 1]))]
    numbers = (np.ravel_multi_index(table.codes[own], table.states[own]) for own in sets)
    cells = sum((np.bincount(own) > 1).sum() for own in numbers)
    tests = cells * (table.states - 1).sum() * bits
    yield {
        "bare loop": f"{left.size * 64 * len(right) / bare / 1e9:.0f}",
        "a family, µs": f"{1e6 * singly / len(pairs):.1f}",
        "by family": f"{64 * bits * len(pairs) / singly / 1e9:.0f}",
        "by extensions": f"{tests / (together - before) / 1e9:.0f}",
    }


@jax.jit
def _bare_loop(left: Any, right: Any) -> Any:
    return sum_over_words(jax.lax.population_count(left[:, None] & right))


def _best_of(work: Any) -> float:
    return min(timeit.repeat(work, number=1, repeat=7))


def overhead(case: Case, options: Namespace, folder: Path) -> Rows:
    """A sweep of 500 runs as a whole process, with an empty cache: where its time goes."""
    network, _, rows = case.name.partition("-")
    for methods in (["memetic", "dm-gabn"], ["tabu"]):
        description, out = folder / "sweep.toml", folder / f"{case.name}-{len(methods)}"
        lines = {
            "networks": network,
            "rows": int(rows),
            "methods": methods,
            "seeds": 500 // len(methods),
        }
        description.write_text("".join(f"{a} = {json.dumps(b)}\n" for a, b in lines.items()))
        command = [sys.executable, "-m", "jaxbn", "sweep", description, "--out", out]
        start, memory = time.perf_counter(), {}
        with psutil.Popen(command, env=own_cache(out), stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                with suppress(psutil.Error):
                    held = sum(own.memory_info().rss for own in (process, *process.children()))
                    memory[len(list(out.glob("runs/*")))] = held / 1e6
                time.sleep(0.25)
        whole, runs = time.perf_counter() - start, jaxbn.report(out).runs
        searching, compiling = runs.seconds.sum(), runs.compile_seconds.sum()
        sizes = [
            memory[max(done for done in memory if done <= mark)] for mark in (50, 245, 300, 495)
        ]
        yield {
            "methods": ", ".join(methods),
            "whole s": f"{whole:.1f}",
            "in runs": f"{searching:.1f}",
            "compiling": f"{compiling:.1f}",
            "the rest": f"{1 - (searching + compiling) / whole:.1%}",
            "MB after 50, 245, 300 and 495 runs": ", ".join(f"{size:.0f}" for size in sizes),
        }


def growth(case: Case, options: Namespace, folder: Path) -> Rows:
    """Ten generations in a fresh process: seconds without compiling, and peak memory beside the
    estimate. The first case also runs with four times the population.
    """
    for method, sizes in (("memetic", (8, 32)), ("dm-gabn", (200, 800))):
        for population in sizes[: 1 + (case.name == options.cases[0])]:
            settings = {"population": population, "generations": 10}
            network = {"nodes": len(case.truth.nodes), "seed": options.seed}
            sweep = {"networks": network, "rows": len(case.frame), "variants": {method: settings}}
            command = [sys.executable, "-c", _ONE_RUN, json.dumps(sweep)]
            figures = subprocess.check_output(
                command, env=own_cache(folder), cwd=Path(__file__).parent
            )
            seconds, peak, estimate = json.loads(figures)
            yield {
                "method": method,
                "population": str(population),
                "seconds": f"{seconds:.2f}",
                "peak MB": f"{peak:.0f}",
                "estimate": f"{estimate / 1e6:.0f}",
            }
