"""Where DM-GABN's time goes, and what each of its operators adds."""

import time
from argparse import Namespace
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

import jaxbn
from cases import Case, Rows
from jaxbn import operators as op
from jaxbn.search.repair.flip_delete_restore import flip_delete_restore
from kernel_calls import intercepting, programs

STAGES = {
    "selection": ("tournament", "age_cull", "mate", "elitism"),
    "crossover": ("_rare_arc_odds", "_breed"),
    "mutation": ("one_locus_mutation",),
    "constraints": ("constrain",),
    "cycles and parent lists": ("survey",),
    "host repair": ("flip_delete_restore", "write_arcs"),
    "cache": ("look_up", "store_and_total"),
    "counting": ("score_families",),
}
VARIANTS = {
    "miga": jaxbn.MIGA(),
    "+ repair": jaxbn.MIGA(repair=op.FlipDeleteRestore()),
    "+ selection": jaxbn.MIGA(repair=op.FlipDeleteRestore(), selection=op.AgeCull()),
    "dm-gabn": jaxbn.DMGABN(),
    "dm-gabn, no flips": jaxbn.DMGABN(repair=op.FlipDeleteRestore(flip_threshold=2)),
}


def profile(case: Case, options: Namespace, folder: Path) -> Rows:
    """Milliseconds in a mean generation of DM-GABN, waiting for each stage to finish."""
    data, spent = case.frame, Counter[str]()

    def clock(name: str, function: Callable[..., Any], *arguments: Any) -> Any:
        start = time.perf_counter()
        output = jax.block_until_ready(function(*arguments))
        spent[name] += time.perf_counter() - start
        return output

    def forget_the_start(generation: Any) -> None:
        if generation.number == 0:
            spent.clear()

    jaxbn.learn(data, jaxbn.DMGABN(generations=2))
    with intercepting(programs() | {"flip_delete_restore": flip_delete_restore}, clock):
        seconds = jaxbn.learn(data, "dm-gabn", callback=forget_the_start).history.seconds.tolist()
    stages = {stage: sum(spent[name] for name in names) for stage, names in STAGES.items()}
    total = seconds[-1] - seconds[0]
    stages |= {"rest": total - sum(stages.values()), "total": total}
    means = {stage: f"{1e3 * taken / (len(seconds) - 1):.1f}" for stage, taken in stages.items()}
    yield means | {"set-up, once": f"{1e3 * seconds[0]:.0f}"}


def accuracy(case: Case, options: Namespace, folder: Path) -> Rows:
    """From MIGA to DM-GABN: mean ± deviation over runs, each with its own sample and columns."""
    truth = case.truth
    seeds = range(options.seed, options.seed + options.repeats)
    for name, method in VARIANTS.items():
        figures = []
        for seed in seeds:
            result = jaxbn.learn(truth.sample(len(case.frame), seed), method, seed=seed)
            found = jaxbn.compare(result, truth)
            figures.append((found.f1_lenient, found.f1_cpdag, found.hamming, result.score))
        columns = {"lenient F1": ".3f", "class F1": ".3f", "Hamming": ".1f", "BIC": ".0f"}
        yield {"method": name} | {
            column: f"{values.mean():{form}} ± {values.std():{form}}"
            for (column, form), values in zip(columns.items(), np.transpose(figures), strict=True)
        }
