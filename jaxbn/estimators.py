"""A scikit-learn estimator with the parameters and results of pgmpy's `HillClimbSearch`."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pgmpy.base import DAG, PDAG
from pgmpy.causal_discovery import HillClimbSearch
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state

from jaxbn import scores
from jaxbn.api import learn
from jaxbn.data.options import TableKeywords
from jaxbn.data.readers.sources import Data
from jaxbn.errors import InputError, check_number, unknown
from jaxbn.graphs.graph import GraphLike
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
    """A scikit-learn estimator that learns a graph with any of jaxbn's methods.

    It has the parameters and the fitted attributes of pgmpy's `HillClimbSearch`, and can take its
    place.

    Args:
        scoring_method: The score: one of pgmpy's scores for discrete data, by name or as an
            object, or any score that `jaxbn.learn` takes. None is the method's own default.
        start_dag: A graph to improve on.
        tabu_length: The length of the tabu list. Giving it chooses the method "tabu", and no other
            method takes it.
        max_indegree: The most parents that any node may have.
        expert_knowledge: pgmpy's `ExpertKnowledge`, or any `knowledge` that `jaxbn.learn` takes.
        return_type: "pdag" to get the equivalence class as `causal_graph_`, or "dag" to get one
            graph of that class.
        epsilon: The search ends when a generation improves the score, but by less than this.
        max_iter: The most generations.
        show_progress: Whether to show a progress bar. None shows it on a terminal.
        method: The search method, as in `jaxbn.learn`. None is "memetic".
        random_state: The random seed, or a NumPy `RandomState` to draw one from. None draws it
            from NumPy's global generator. `result_.seed` has the seed that was used.
        time_limit: The most seconds to spend, as in `jaxbn.learn`.
        device: Where to run, as in `jaxbn.learn`.
        table_options: How to read the table, such as `{"missing": "drop"}`.

    Attributes:
        causal_graph_: The learned graph, as pgmpy's `PDAG` or `DAG`.
        adjacency_matrix_: A DataFrame with a row for each parent and a column for each child,
            which holds 1 for an arc. An undirected edge has a 1 in both directions.
        result_: The whole `Result` of the run.
        variables_: The names of the nodes.
        n_features_in_: The number of columns that `fit` was given.
        feature_names_in_: The names of those columns.

    Examples:
        >>> import jaxbn
        >>> data = jaxbn.load_network("asia").sample(1000, seed=0)
        >>> learner = jaxbn.StructureLearner().fit(data)
        >>> learner.causal_graph_.has_edge("lung", "either")
        True
    """

    def __init__(
        self,
        scoring_method: Any = None,
        start_dag: GraphLike | None = None,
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
        table_options: TableKeywords | None = None,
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

    def fit(self, X: Data, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the graph.

        Args:
            X: The table, in any form that `jaxbn.learn` takes. The columns of an array are named
                x0, x1 and so on.
            y: Ignored. It is there for scikit-learn's pipelines.
            sample_weight: How much each row counts.

        Returns:
            The estimator itself, now fitted.

        Raises:
            InputError: If the data or a parameter cannot be used.
        """
        if str(self.return_type).lower() not in RETURN_TYPES:
            raise unknown("return_type", self.return_type, RETURN_TYPES)
        if isinstance(X, list | np.ndarray) and np.ndim(X) == 2:
            X = pd.DataFrame(X).add_prefix("x")
        options: TableKeywords = {**(self.table_options or {})}
        if sample_weight is not None:
            options["weights"] = sample_weight
        if states := getattr(self.scoring_method, "state_names", None):
            options["states"] = {**states, **(options.get("states") or {})}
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

    def score(
        self, X: pd.DataFrame | None = None, true_graph: DAG | None = None, metric: Any = None
    ) -> float | dict[str, Any] | pd.DataFrame:
        """Evaluate the learned graph with one of pgmpy's metrics, as `HillClimbSearch.score` does.

        Args:
            X: Data to evaluate the graph against. Give either this or `true_graph`.
            true_graph: The true graph to compare with.
            metric: One of pgmpy's metrics, by name or as an object. None is pgmpy's default for
                data or for a true graph.

        Returns:
            What the metric returns, which for most metrics is a number.
        """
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
            raise InputError(
                f"the method {method.name!r} takes no tabu_length; leave it out, or use the "
                "method 'tabu'"
            )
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

    def __sklearn_tags__(self) -> Tags:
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
