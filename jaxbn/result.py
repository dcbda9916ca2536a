"""What a run found, and its JSON file."""

import os
import platform
from collections.abc import Hashable
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from jaxbn.data.inspection import shown, size_in_words
from jaxbn.data.new_data import in_states_of
from jaxbn.data.options import TableOptions
from jaxbn.data.reading.sources import Data
from jaxbn.data.table import Edge, Table
from jaxbn.graphs.fitting import fit_pgmpy
from jaxbn.graphs.result_file import write_record
from jaxbn.search.loop import Proof
from jaxbn.version import __version__


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """A learned graph, with all that is needed to repeat the run."""

    edges: list[Edge]
    undirected: list[Edge]  # those of the edges whose direction nothing decides
    score: float
    score_name: str
    bic: float  # whatever the score, so that runs can be compared
    proof: Proof | None  # from the method `exact`
    method: str
    seed: int
    stop_reason: str
    seconds: float
    device: str
    history: pd.DataFrame = field(repr=False)
    settings: dict[str, Any] = field(repr=False)  # the method's
    score_settings: dict[str, Any] = field(repr=False)
    options: dict[str, Any] = field(repr=False)  # the other arguments of `learn`
    observed: Table = field(repr=False)
    table: Table = field(repr=False)  # with any missing cells filled in

    @property
    def nodes(self) -> list[Hashable]:
        return list(self.table.names)

    @property
    def cut_points(self) -> dict[Hashable, list[float]]:
        """Of the columns that were cut into ranges. They can be given as `bins`."""
        return {name: list(cuts) for name, cuts in self.table.cut_points.items()}

    def transform(self, data: Data, **table_options: Any) -> pd.DataFrame:
        """New rows in this network's states: measurements are cut as they were for learning."""
        own = {name: self.options[name] for name in ("na_values", "decimal")}
        return in_states_of(self.table, data, TableOptions.of(**own | table_options))

    def to_pgmpy(self, prior_rows: float = 1.0) -> Any:
        """A fitted `DiscreteBayesianNetwork` with every column as a node.

        The tables have a BDeu prior worth `prior_rows` rows; 0 gives maximum likelihood.
        """
        return fit_pgmpy(self.table, self.edges, prior_rows)

    def summary(self) -> str:
        """The run and its arcs, as `jaxbn learn` prints them."""
        last = self.history.iloc[-1]
        joined = {node for edge in self.edges for node in edge}
        facts = {
            "data": size_in_words(self.observed),
            "method": f"{self.method}, seed {self.seed}",
            "device": self.device,
            "search": f"{last['generation']:,.0f} generations, {last['evaluations']:,.0f} graphs, "
            f"{self.seconds:.2f} s (stopped by: {self.stop_reason.replace('_', ' ')})",
            "score": f"{self._score_label()}: {self.score:.6f} (higher is better)",
            "BIC": f"{self.bic:.6f}",
            **({"proof": _proof_text(self.proof)} if self.proof else {}),
            "arcs": f"{len(self.edges):,}",
        }
        lines = [f"{label:<8}{fact}" for label, fact in facts.items()]
        lines += [f"  {shown(parent)} -> {shown(child)}" for parent, child in self.edges]
        if alone := [shown(node) for node in self.nodes if node not in joined]:
            lines.append(f"without arcs: {', '.join(alone)}")
        return "\n".join(lines)

    def _score_label(self) -> str:
        numbers = {key: x for key, x in self.score_settings.items() if x and key != "function"}
        settings = ", ".join(f"{key.replace('_', ' ')} {x:g}" for key, x in numbers.items())
        return f"{self.score_name} ({settings})" if settings else self.score_name

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result as JSON. It holds no row of the data."""
        table = self.observed
        record = {
            "nodes": self.nodes,
            "edges": self.edges,
            "undirected": self.undirected,
            "score": self.score,
            "score_name": self.score_name,
            "score_settings": self.score_settings,
            "bic": self.bic,
            **({"proof": self.proof._asdict()} if self.proof else {}),
            "method": self.method,
            "settings": self.settings,
            "seed": self.seed,
            "options": self.options,
            "stop_reason": self.stop_reason,
            "seconds": self.seconds,
            "device": self.device,
            "data": {
                "sha256": table.fingerprint(),
                "rows": int(table.row_weights.sum()),
                "missing_cells": table.missing_cells,
                "states": table.states.tolist(),
                "cut_points": [table.cut_points.get(name) for name in table.names],
            },
            "versions": {
                "jaxbn": __version__,
                "python": platform.python_version(),
                **{name: version(name) for name in ("jax", "jaxlib", "numpy", "pandas", "scipy")},
            },
            "history": self.history.to_dict("list"),
        }
        write_record(Path(path).expanduser(), record)


def _proof_text(proof: Proof) -> str:
    cap = f"with at most {proof.max_parents} parent{'s' * (proof.max_parents != 1)} a node"
    if proof.optimal:
        return f"optimal among the graphs {cap}"
    return f"not proven optimal; no graph {cap} scores above {proof.upper_bound:.6f}"
