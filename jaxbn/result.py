"""What a run found, and its JSON file."""

import json
import math
import os
import platform
from collections.abc import Hashable
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from jaxbn.data.table import Edge, Table
from jaxbn.errors import InputError
from jaxbn.files import check_output, replacing
from jaxbn.graphs.fitting import fit_pgmpy
from jaxbn.version import __version__

FORMAT_VERSION = 1
ENDINGS = (".json",)


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """A learned graph, with all that is needed to repeat the run."""

    edges: list[Edge]
    score: float
    score_name: str
    method: str
    seed: int
    stop_reason: str
    seconds: float
    device: str
    history: pd.DataFrame = field(repr=False)
    settings: dict[str, Any] = field(repr=False)  # the method's
    options: dict[str, Any] = field(repr=False)  # the other arguments of `learn`
    table: Table = field(repr=False)

    @property
    def nodes(self) -> list[Hashable]:
        return list(self.table.names)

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
            "data": f"{self.table.rows:,} rows, {self.table.nodes:,} columns",
            "method": f"{self.method}, seed {self.seed}",
            "device": self.device,
            "search": f"{last['generation']:,.0f} generations, {last['evaluations']:,.0f} graphs, "
            f"{self.seconds:.2f} s (stopped by: {self.stop_reason.replace('_', ' ')})",
            self.score_name.upper(): f"{self.score:.6f} (higher is better)",
            "arcs": f"{len(self.edges):,}",
        }
        lines = [f"{label:<8}{fact}" for label, fact in facts.items()]
        lines += [f"  {_shown(parent)} -> {_shown(child)}" for parent, child in self.edges]
        if alone := [_shown(node) for node in self.nodes if node not in joined]:
            lines.append(f"without arcs: {', '.join(alone)}")
        return "\n".join(lines)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result as JSON. It holds no row of the data, and no label."""
        path = Path(path).expanduser()
        check_output(path, ENDINGS)
        table = self.table
        record = {
            "format_version": FORMAT_VERSION,
            "nodes": self.nodes,
            "edges": self.edges,
            "score": self.score,
            "score_name": self.score_name,
            "method": self.method,
            "settings": self.settings,
            "seed": self.seed,
            "options": self.options,
            "stop_reason": self.stop_reason,
            "seconds": self.seconds,
            "device": self.device,
            "data": {
                "sha256": table.fingerprint(),
                "rows": table.rows,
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
        # One entry a line reads well, and keeps long lists compact.
        entries = [
            f"  {json.dumps(key)}: {json.dumps(_finite(value), ensure_ascii=False, default=str)}"
            for key, value in record.items()
        ]
        with replacing(path) as scratch:
            scratch.write_text("{\n" + ",\n".join(entries) + "\n}\n", encoding="utf-8")


def read_graph(path: Path) -> tuple[list[Hashable], list[Edge]]:
    """The nodes and arcs of a saved result."""
    try:
        record = json.loads(path.read_bytes())
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} was written by a newer jaxbn; upgrade to read it")
        # JSON turns a tuple, which pandas allows as a name, into a list.
        nodes = [_hashable(node) for node in record["nodes"]]
        return nodes, [(_hashable(parent), _hashable(child)) for parent, child in record["edges"]]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path} is not a result written by `jaxbn learn -o`") from None


def _hashable(name: Any) -> Hashable:
    name = tuple(map(_hashable, name)) if isinstance(name, list) else name
    hash(name)
    return name


def _finite(value: Any) -> Any:
    """JSON has no infinity: it is stored as null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _shown(name: Hashable) -> str:
    """A name that could move the terminal's cursor is shown with escapes."""
    return str(name) if str(name).isprintable() else repr(name)
