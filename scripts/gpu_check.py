"""Check every kernel on the GPU against the CPU, then time kernels and whole runs.

Runs from a bare checkout. It needs only jax, jaxtyping, lazy-loader, optax, pandas, pyarrow and
tqdm:

    python scripts/gpu_check.py

Exits 1 if the devices disagree. Runs that would not fit in the time allowed are skipped, and named.
"""

import argparse
import os
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
if __name__ == "__main__":
    sys.path[:0] = [str(ROOT), str(ROOT / "kernels")]
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax  # noqa: E402
import numpy as np  # noqa: E402

import jaxbn  # noqa: E402
from jaxbn._runtime.devices import Device, choose_device  # noqa: E402
from scripts.kernel_calls import Call, programs, record_calls  # noqa: E402

ROWS = 5000
NETWORKS = ("asia", "alarm", "pathfinder", "pigs", "munin")
MOST_REPLAYS = 24  # of each kernel, spread over its calls
CPU_GENERATIONS = 10  # enough to compare the devices' paths, and to time a generation
# A compiler may turn a division into a product, and `exp` differs between devices.
INEXACT = (
    "associate", "_support_odds", "fitness", "standings", "cloud_rates", "linear_rates",
    "even_chances", "consult_elite", "disputed_arc_chances", "row_log_likelihoods",
)  # fmt: skip
# By their last argument.
CHUNKED = ("score_families", "constrain", "count_extensions", "measure_lists", "walk")


def replay(call: Call, device: Device) -> tuple[Any, float]:
    """The call's output on this device, and its best warm time."""
    seconds = []
    with device.active():
        for _ in range(3):
            arguments = jax.block_until_ready(call.arguments_on(device.handles[0]))
            if call.program.__name__ in CHUNKED:
                arguments = (*arguments[:-1], device.scratch_bytes)
            elif call.program.__name__ == "climb":
                arguments = (*arguments[:-1], device.at_once(len(arguments[1])))
            start = time.perf_counter()
            output = jax.block_until_ready(call.program(*arguments))
            seconds.append(time.perf_counter() - start)
    return output, min(seconds)


def agree(name: str, ours: Any, theirs: Any) -> bool:
    """Bit for bit, with two exceptions."""
    if name == "look_up":  # any of several equal families may be the one to be counted
        ours, theirs = ((lookup.slot, lookup.hit) for *_, lookup in (ours, theirs))
    pairs = zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True)
    equal = partial(np.allclose, rtol=1e-6, atol=0) if name in INEXACT else np.array_equal
    return all(equal(_on_host(a), _on_host(b)) for a, b in pairs)


def _on_host(array: Any) -> Any:
    is_key = jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key)
    return np.asarray(jax.random.key_data(array) if is_key else array)


def check_kernels(cpu: Device, gpu: Device) -> bool:
    print(f"\nKernels, on the calls of real runs (Pathfinder, {ROWS} rows); slowest call of each")
    print(f"{'kernel':<22}{'calls':>6}{'CPU ms':>10}{'GPU ms':>10}{'ratio':>8}  agree")
    calls = record_calls(jaxbn.load_network("pathfinder").sample(ROWS), 200, "cpu", ["bdm"])
    passed = True
    for name in programs():
        same, times = True, []
        for call in calls[name][:: 1 + len(calls[name]) // MOST_REPLAYS]:
            (ours, cpu_time), (theirs, gpu_time) = replay(call, cpu), replay(call, gpu)
            same &= agree(name, ours, theirs)
            times.append((cpu_time, gpu_time))
        cpu_time, gpu_time = max(times)
        figures = f"{1e3 * cpu_time:>10.2f}{1e3 * gpu_time:>10.2f}{cpu_time / gpu_time:>8.1f}"
        print(f"{name:<22}{len(times):>6}{figures}  {'yes' if same else 'NO'}", flush=True)
        passed &= same
    return passed


def check_runs(method: Any, gpu: str, deadline: float) -> bool:
    print(f"\n{method.name} at {ROWS} rows; the CPU runs the first {CPU_GENERATIONS} generations")
    print(f"{'network':<12}{'cold s':>8}{'warm s':>8}{'generations':>13}{'CPU/GPU':>9}  same path")
    passed = True
    for name in NETWORKS:
        # Three runs, each of which may overrun its limit by a compilation and a generation.
        limit = (deadline - time.perf_counter()) / 3 - 10
        if limit <= 0:
            print(f"{name:<12}skipped: out of time")
            continue
        data = jaxbn.load_network(name).sample(ROWS)
        cold, warm = (_run(data, method, gpu, limit) for _ in range(2))
        on_cpu = _run(data, replace(method, generations=CPU_GENERATIONS), "cpu", limit).history
        both = on_cpu.merge(warm.history, on="generation")
        same = both.mean_score_x.equals(both.mean_score_y)
        same &= both.best_score_x.equals(both.best_score_y)
        ratio = both.seconds_x.diff().median() / both.seconds_y.diff().median()
        figures = (
            f"{cold.seconds:>8.2f}{warm.seconds:>8.2f}{len(warm.history) - 1:>13}{ratio:>9.1f}"
        )
        print(f"{name:<12}{figures}  {'yes' if same else 'NO'}", flush=True)
        passed &= same
    return passed


def _run(data: Any, method: Any, device: str, limit: float) -> Any:
    """Not `time_limit`, which memetic would use up."""
    return jaxbn.learn(data, method, device=device, callback=lambda seen: seen.seconds > limit)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="gpu", help="cpu tries the script without a GPU")
    parser.add_argument("--seconds", type=float, default=450, help="the time allowed")
    arguments = parser.parse_args()
    deadline = time.perf_counter() + arguments.seconds
    try:
        cpu, gpu = choose_device("cpu"), choose_device(arguments.device)
    except jaxbn.InputError as error:
        parser.error(str(error))
    print(f"jax {jax.__version__}: {gpu.name} against {os.cpu_count()} CPU cores")
    passed = check_kernels(cpu, gpu)
    passed &= check_runs(jaxbn.Memetic(), arguments.device, (time.perf_counter() + deadline) / 2)
    passed &= check_runs(jaxbn.DMGABN(), arguments.device, deadline)
    print("\nThe devices agree." if passed else "\nTHE DEVICES DISAGREE.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
