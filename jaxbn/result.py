"""What a run found."""

import os
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from jaxbn._runtime import provenance
from jaxbn.confidence.settings import Bootstrap
from jaxbn.confidence.strengths import Confidence
from jaxbn.data.encoding import InputTable
from jaxbn.data.inspection import about, shown, size_in_words
from jaxbn.data.new_data import in_states_of
from jaxbn.data.readers.sources import Data
from jaxbn.data.schema import Cut, Edge, Schema
from jaxbn.errors import InputError
from jaxbn.graphs.dag import check_acyclic
from jaxbn.graphs.families import members_of
from jaxbn.graphs.graph import Structure, as_graph
from jaxbn.graphs.knowledge import record_of
from jaxbn.io import result_file, saving
from jaxbn.io.code import code_for
from jaxbn.io.registry import MODEL_STRING, as_text
from jaxbn.io.result_file import as_arcs
from jaxbn.models import fitting
from jaxbn.models.counts import Counts, counts_for
from jaxbn.models.network import Network
from jaxbn.plots import curves, drawing
from jaxbn.plots.notebook import as_html
from jaxbn.scores import BIC
from jaxbn.search.loop import Outcome
from jaxbn.search.method import Proof
from jaxbn.search.problem import Problem
from jaxbn.search.registry import settings_of
from jaxbn.search.request import Request
from jaxbn.search.runners_up import Alternative

_STORED_AS_THEY_ARE = (
    "nodes", "edges", "score", "score_name", "score_settings", "bic", "method", "settings", "seed",
    "stop_reason", "seconds", "device", "data", "versions",
)  # fmt: skip


@dataclass(frozen=True, eq=False, kw_only=True)
class Result(Structure):
    """A learned graph, with all that is needed to judge it, use it and repeat the run."""

    nodes: list[Any] = field(repr=False)
    edges: list[Edge]
    undirected: list[Edge]  # those of the edges whose direction nothing decides
    score: float
    score_name: str
    score_settings: dict[str, Any] = field(repr=False)
    bic: float  # whatever the score, so that runs can be compared
    proof: Proof | None  # from the method `exact`
    method: str
    settings: dict[str, Any] = field(repr=False)  # the method's
    seed: int
    options: dict[str, Any] = field(repr=False)  # the other arguments of `learn`
    code: str | None = field(repr=False)  # Python that repeats the run
    stop_reason: str
    seconds: float
    device: str
    data: dict[str, Any] = field(repr=False)  # how the table was read
    versions: dict[str, str] = field(repr=False)
    history: pd.DataFrame = field(repr=False)
    score_losses: list[float] | None = field(repr=False)  # for each of the edges
    alternatives: list[Alternative] = field(repr=False)
    confidence: Confidence | None
    counts: list[Counts | None] = field(repr=False)  # for each node
    schema: Schema = field(repr=False)

    @classmethod
    def of_search(
        cls,
        request: Request,
        source: InputTable,
        problem: Problem,
        outcome: Outcome,
        bootstrap: Bootstrap | None,
        confidence: Confidence | None,
    ) -> Self:
        method, score, graph, clock = request.method, request.score, outcome.graph, problem.clock
        own, *others = outcome.best_classes(problem)
        table = fitting.without_identifiers(problem.table, graph)
        known = record_of(request.knowledge, source.table)
        asked = {"time_limit": request.time_limit, **known, **source.options.record()}
        call = {"method": method, "score": score, "seed": request.seed, **asked}
        data = about(source.table)
        data |= {
            "labels": list(map(list, table.labels)),
            "file": source.file,
            "notices": source.notices,
        }
        return cls(
            nodes=list(table.names),
            edges=own.edges,
            undirected=own.undirected,
            score=own.score,
            score_name=score.name,
            score_settings=settings_of(score),
            bic=own.score
            if score == BIC()
            else BIC().of_graph(problem.table, graph, problem.device),
            proof=outcome.proof,
            method=method.name,
            settings=settings_of(method),
            seed=request.seed,
            options=asked | {"bootstrap": bootstrap and settings_of(bootstrap)},
            code=code_for(source.file, call | {"bootstrap": bootstrap}),
            stop_reason="interrupted" if clock.interrupt.is_set() else outcome.stop_reason,
            device=problem.device.name,
            data=data,
            versions=dict(provenance.versions()),
            history=pd.DataFrame(outcome.history),
            score_losses=problem.scores.arc_losses(members_of(graph))[graph].tolist(),
            alternatives=others,
            confidence=confidence,
            counts=counts_for(table, graph),
            schema=table.without_rows(options=result_file.table_options_in(asked, data)),
            seconds=clock.seconds,
        )

    @classmethod
    def read(cls, path: Path) -> Self:
        with result_file.opened(path) as record:
            check_acyclic(record["edges"], f"the arcs in {path}")
            return cls._of_record(result_file.upgraded(record))

    @classmethod
    def _of_record(cls, record: dict[str, Any]) -> Self:
        options, sure = record["options"], record.get("confidence")
        for role in ("required", "forbidden", "allowed", "start"):
            if options.get(role):
                options[role] = as_arcs(options[role])
        if sure:
            sure |= {name: list(map(tuple, sure[name])) for name in ("votes", "required")}
        kind = np.float64 if "effective_rows" in record["data"] else np.int32
        return cls(
            **{name: record[name] for name in _STORED_AS_THEY_ARE},
            undirected=as_arcs(record["undirected"]),
            proof=Proof(**record["proof"]) if "proof" in record else None,
            options=options,
            code=record.get("code"),
            history=pd.DataFrame(record["history"]),
            score_losses=record.get("score_losses"),
            alternatives=[
                Alternative(other["score"], as_arcs(other["edges"]), as_arcs(other["undirected"]))
                for other in record["alternatives"]
            ],
            confidence=sure and Confidence(record["nodes"], **sure),
            counts=[None if own is None else np.array(own, kind) for own in record["counts"]],
            schema=result_file.schema_in(record),
        )

    @property
    def arcs(self) -> pd.DataFrame:
        """A row for each of the edges, with all that is known of it."""
        facts = self.facts_of_arcs()
        ends = pd.DataFrame(list(facts), columns=["parent", "child"])
        return ends.join(
            pd.DataFrame(list(facts.values()), columns=None if facts else ["directed"])
        )

    def facts_of_arcs(self) -> dict[Edge, dict[str, Any]]:
        undirected, facts = set(self.undirected), dict[Edge, dict[str, Any]]()
        for place, arc in enumerate(self.edges):
            facts[arc] = {"directed": arc not in undirected}
            facts[arc] |= {"score_loss": self.score_losses[place]} if self.score_losses else {}
            facts[arc] |= self.confidence.of(*arc) if self.confidence else {}
        return facts

    @property
    def cut_points(self) -> dict[Hashable, list[Cut]]:
        """Of the columns that were cut into ranges. They can be given as `bins`."""
        return {name: list(cuts) for name, cuts in self.schema.cut_points.items()}

    def network(self, prior_rows: float | None = None) -> Network:
        """The graph with its tables, each smoothed toward what fewer parents say.

        `prior_rows` chooses a BDeu prior worth so many rows instead. 0 is no smoothing.
        """
        self._check_labels()
        return fitting.network_from(self.schema, self.edges, self.counts, prior_rows)

    def to_pgmpy(self, prior_rows: float | None = None) -> Any:
        """A fitted `DiscreteBayesianNetwork` with every column as a node."""
        return self.network(prior_rows).to_pgmpy()

    def sample(self, rows: int, seed: int = 0) -> pd.DataFrame:
        """New rows from the network."""
        return self.network().sample(rows, seed, shuffle=False)

    def transform(self, data: Data, **reading: Any) -> pd.DataFrame:
        """New rows in this network's states: measurements are cut as they were for learning."""
        self._check_labels()
        return in_states_of(self.schema, data, reading)

    def log_likelihood(self, data: Data, per_row: bool = False, **reading: Any) -> Any:
        """Of new rows, in all or as a Series."""
        return fitting.log_likelihood_like(self.schema, self.network(), data, per_row, **reading)

    def _check_labels(self) -> None:
        if "labels" not in self.data:
            raise InputError(
                "this result was saved before results held labels and tables; "
                "`jaxbn.fit(data, result)` makes them"
            )

    def model_string(self) -> str:
        """For bnlearn's `model2network`."""
        return as_text(MODEL_STRING, as_graph(self))

    def plot(self, truth: Any = None) -> Any:
        """A matplotlib figure of the graph, or of how it differs from the true one."""
        return drawing.plot(self, truth)

    def plot_convergence(self, by: str = "generation") -> Any:
        """The scores by "generation", "evaluations" or "seconds"."""
        return curves.plot_convergence(self.history, self.score_name, by)

    def plot_diversity(self, by: str = "generation") -> Any:
        return curves.plot_diversity(self.history, by)

    def save(self, path: str | os.PathLike[str]) -> None:
        """The ending chooses the format: .json, .html, .bif, .svg and others."""
        saving.save(self, path)

    def record(self) -> dict[str, Any]:
        """All of it as plain data, as the JSON file has it."""
        record = {name: value for name, value in vars(self).items() if name != "schema"}
        confidence = self.confidence and {
            name: getattr(self.confidence, name)
            for name in ("replicates", "threshold", "votes", "required", "most_parents")
        }
        record |= {
            "proof": self.proof and self.proof._asdict(),
            "history": self.history.to_dict("list"),
            "alternatives": [other._asdict() for other in self.alternatives],
            "confidence": confidence,
            "counts": [None if own is None else own.tolist() for own in self.counts],
        }
        return {name: value for name, value in record.items() if value is not None}

    def facts(self) -> dict[str, str]:
        """The run in a few lines."""
        last, arcs = self.history.iloc[-1], f"{len(self.edges):,}"
        facts = {
            "data": size_in_words(self.data),
            "method": f"{self.method}, seed {self.seed}",
            "device": self.device,
            "search": f"{last['generation']:,.0f} generations, {last['evaluations']:,.0f} graphs, "
            f"{self.seconds:.2f} s (stopped by: {self.stop_reason.replace('_', ' ')})",
            "score": f"{self._score_label()}: {self.score:.6f} (higher is better)",
            "BIC": f"{self.bic:.6f}",
        }
        if self.proof:
            facts["proof"] = _proof_text(self.proof)
        if sure := self.confidence:
            facts["agreed"] = (
                f"{len(sure.edges):,} arcs in the consensus of {sure.replicates:,} replicates "
                f"(strength over {sure.threshold:.3g})"
            )
        return facts | {"arcs": arcs}

    def summary(self) -> str:
        """The run and its arcs, as `jaxbn learn` prints them."""
        lines = [f"{label:<8}{fact}" for label, fact in self.facts().items()]
        for (parent, child), facts in self.facts_of_arcs().items():
            notes = [f"strength {facts['strength']:.2f}"] if self.confidence else []
            notes += ["or the other way"] * (not facts["directed"])
            lines.append(
                f"  {shown(parent)} -> {shown(child)}" + f"  ({', '.join(notes)})" * bool(notes)
            )
        joined = {node for edge in self.edges for node in edge}
        if alone := [shown(node) for node in self.nodes if node not in joined]:
            lines.append(f"without arcs: {', '.join(alone)}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return as_html(self)

    def _score_label(self) -> str:
        numbers = {key: x for key, x in self.score_settings.items() if x and key != "function"}
        settings = ", ".join(f"{key.replace('_', ' ')} {x:g}" for key, x in numbers.items())
        return f"{self.score_name} ({settings})" if settings else self.score_name


def _proof_text(proof: Proof) -> str:
    cap = f"with at most {proof.max_parents} parent{'s' * (proof.max_parents != 1)} a node"
    if proof.optimal:
        return f"optimal among the graphs {cap}"
    return f"not proven optimal; no graph {cap} scores above {proof.upper_bound:.6f}"
