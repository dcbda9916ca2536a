"""A scikit-learn estimator with the parameters and results of pgmpy's `HillClimbSearch`."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.base import DAG, PDAG
from pgmpy.causal_discovery import HillClimbSearch
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from jaxbn import scores
from jaxbn.api import learn
from jaxbn.errors import InputError, check_number, unknown
from jaxbn.search.loop import Callback, Generation
from jaxbn.search.method import Method
from jaxbn.search.registry import DEFAULT_METHOD, resolve_method
from jaxbn.search.tabu.method import Tabu

RETURN_TYPES = ("dag", "pdag", "cpdag")
_PGMPY_SCORES = {
    "bic-d": scores.BIC(),
    "aic-d": scores.AIC(),
    "ll-d": scores.LogLikelihood(),
    "k2": scores.K2(),
    "bdeu": scores.BDeu(ess=10),
    "bds": scores.BDs(ess=10),
}


class StructureLearner(BaseEstimator):  # type: ignore[misc]
    """Learn a graph with any of jaxbn's methods.

    Args:
        scoring_method: a name or a score of pgmpy's for discrete data, or any score of jaxbn's.
            None is the method's own.
        start_dag: a graph to improve on.
        tabu_length: the memory of a tabu search, which it chooses if no method is given.
        max_indegree: the most parents of any node.
        expert_knowledge: pgmpy's `ExpertKnowledge`, or any `knowledge` that `learn` takes.
        return_type: "pdag" for the equivalence class, or "dag".
        epsilon: a generation that gains, but less than this, ends the search.
        max_iter: the most generations.
        show_progress: whether to show a progress bar. None shows it on a terminal.
        method, time_limit, device: as in `jaxbn.learn`.
        random_state: the seed, or a NumPy `RandomState` to draw one from. None draws it from
            NumPy's global one. `result_.seed` has the seed that was used.
        table_options: how to read the data, such as `{"missing": "drop"}`.

    Attributes:
        causal_graph_: pgmpy's `PDAG` or `DAG`.
        adjacency_matrix_: a DataFrame of parents by children.
        result_: jaxbn's `Result`.
    """

    def __init__(
        self,
        scoring_method: Any = None,
        start_dag: Any = None,
        tabu_length: int | None = None,
        max_indegree: int | None = None,
        expert_knowledge: Any = None,
        return_type: str = "pdag",
        epsilon: float = 0.0,
        max_iter: int | None = None,
        show_progress: bool | None = None,
        *,
        method: str | Method | None = None,
        random_state: int | np.random.RandomState | None = 0,
        time_limit: float | None = None,
        device: str | None = None,
        table_options: dict[str, Any] | None = None,
    ) -> None:
        self.scoring_method = scoring_method
        self.start_dag = start_dag
        self.tabu_length = tabu_length
        self.max_indegree = max_indegree
        self.expert_knowledge = expert_knowledge
        self.return_type = return_type
        self.epsilon = epsilon
        self.max_iter = max_iter
        self.show_progress = show_progress
        self.method = method
        self.random_state = random_state
        self.time_limit = time_limit
        self.device = device
        self.table_options = table_options

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "StructureLearner":
        """`X` is any data that `jaxbn.learn` takes. An array's columns are named x0, x1, ..."""
        if str(self.return_type).lower() not in RETURN_TYPES:
            raise unknown("return_type", self.return_type, RETURN_TYPES)
        if isinstance(X, list | np.ndarray) and np.ndim(X) == 2:
            X = pd.DataFrame(X).add_prefix("x")
        options = dict(self.table_options or {})
        if sample_weight is not None:
            options["weights"] = sample_weight
        if states := getattr(self.scoring_method, "state_names", None):
            options["states"] = {**states, **options.get("states", {})}
        result = self.result_ = learn(
            X,
            self._method(),
            _as_our_score(self.scoring_method),
            self._seed(),
            self.time_limit,
            self.max_indegree,
            start=self.start_dag,
            knowledge=self.expert_knowledge,
            device=self.device,
            progress=self.show_progress,
            callback=self._stopping_rule(),
            **options,
        )
        is_dag = self.return_type.lower() == "dag"
        undirected = set() if is_dag else set(result.undirected)
        directed = [arc for arc in result.edges if arc not in undirected]
        self.causal_graph_ = DAG(directed) if is_dag else PDAG(directed, result.undirected)
        self.causal_graph_.add_nodes_from(result.nodes)
        matrix = result.schema.adjacency(self.causal_graph_.edges).astype(int)
        self.adjacency_matrix_ = pd.DataFrame(matrix, result.nodes, result.nodes)
        self.variables_ = result.nodes
        columns = list(X.columns) if isinstance(X, pd.DataFrame) else result.nodes
        self.n_features_in_ = len(columns)
        self.feature_names_in_ = np.fromiter(columns, object)
        return self

    def score(self, X: Any = None, true_graph: Any = None, metric: Any = None) -> Any:
        """One of pgmpy's metrics, against data or against the true graph."""
        return HillClimbSearch.score(self, X, true_graph, metric)

    def _seed(self) -> int:
        if self.random_state is None or isinstance(self.random_state, np.random.RandomState):
            return int(check_random_state(self.random_state).randint(2**31 - 1))
        return self.random_state

    def _method(self) -> Method:
        if self.tabu_length is None:
            return resolve_method(self.method or DEFAULT_METHOD)
        method = resolve_method(self.method or Tabu.name)
        if not isinstance(method, Tabu):
            raise InputError(f"the method {method.name!r} takes no tabu_length; 'tabu' does")
        return replace(method, memory=self.tabu_length)

    def _stopping_rule(self) -> Callback:
        check_number("epsilon", self.epsilon, 0)
        most = math.inf if self.max_iter is None else self.max_iter
        check_number("max_iter", most, 0)
        before = -math.inf

        def should_stop(generation: Generation) -> bool:
            nonlocal before
            gain, before = generation.best_score - before, generation.best_score
            return generation.number >= most or 0 < gain < self.epsilon

        return should_stop

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags


def _as_our_score(given: Any) -> Any:
    if isinstance(given, str):
        return _PGMPY_SCORES.get(given.lower(), given)
    if not hasattr(given, "local_score"):
        return given
    is_pgmpys = type(given).__module__.startswith("pgmpy.") and hasattr(given, "get_tag")
    score = _PGMPY_SCORES.get(given.get_tag("name")) if is_pgmpys else None
    if score is None:
        raise InputError(
            f"jaxbn cannot use the score {type(given).__name__}; choose from "
            f"{', '.join(_PGMPY_SCORES)}, or write it as a JAX function of the counts"
        )
    return (
        replace(score, ess=given.equivalent_sample_size)
        if isinstance(score, scores.BDeu)
        else score
    )
