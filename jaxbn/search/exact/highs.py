"""A linear or integer program in HiGHS, which maximises and stops when the clock says so."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float64, Integer

from jaxbn._runtime.clock import Clock

Values = Float64[np.ndarray, "column"]
Columns = Integer[np.ndarray, "entry"]

_HEURISTICS = ("rins", "rens", "root_reduced_cost", "feasibility_jump")
_INTEGER_OPTIONS = {
    "mip_rel_gap": 0.0,
    # The start is nearly always optimal, so the time is better spent on the bound.
    "mip_heuristic_effort": 0.0,
    **{f"mip_heuristic_run_{name}": False for name in _HEURISTICS},
    "mip_pscost_minreliable": 0,
    "mip_allow_restart": False,
}


class Row(NamedTuple):
    columns: Columns
    least: float
    most: float
    factors: Float64[np.ndarray, "entry"] | None = None  # ones, if None


class Solution(NamedTuple):
    bound: float  # infinite if none was reached
    points: list[Values]  # the best one last
    is_optimal: bool


class Program:
    """Every variable lies between 0 and 1."""

    def __init__(self, gains: Values, clock: Clock) -> None:
        import highspy

        self._highspy, self._clock, self._size = highspy, clock, len(gains)
        self._linear = self._new_solver()
        self._linear.addVars(len(gains), np.zeros(len(gains)), np.ones(len(gains)))
        self._linear.changeColsCost(len(gains), np.arange(len(gains), dtype=np.int32), gains)
        self._linear.changeObjectiveSense(highspy.ObjSense.kMaximize)

    def add(self, rows: Sequence[Row]) -> None:
        sizes = np.array([len(row.columns) for row in rows], np.int32)
        columns = np.concatenate([row.columns for row in rows]).astype(np.int32)
        factors = [
            np.ones(len(row.columns)) if row.factors is None else row.factors for row in rows
        ]
        least, most = np.array([(row.least, row.most) for row in rows], np.float64).T.copy()
        starts = sizes.cumsum(dtype=np.int32) - sizes
        self._linear.addRows(
            len(rows), least, most, len(columns), starts, columns, np.concatenate(factors)
        )

    def solve_linear(self) -> Solution:
        # The limit counts over all of a solver's runs.
        self._linear.setOptionValue("time_limit", self._linear.getRunTime() + self._clock.left)
        self._linear.run()
        if self._linear.getModelStatus() != self._highspy.HighsModelStatus.kOptimal:
            return Solution(np.inf, [], False)
        point = np.array(self._linear.getSolution().col_value)
        return Solution(self._linear.getInfo().objective_function_value, [point], True)

    def rule_out(self, gap: float) -> None:
        """Fix at 0 the variables that would cost the last linear optimum more than the gap."""
        columns = np.flatnonzero(np.array(self._linear.getSolution().col_dual) < -gap)
        zeros = np.zeros(len(columns))
        self._linear.changeColsBounds(len(columns), columns.astype(np.int32), zeros, zeros)

    def solve_integer(self, whole: int, start: Values | None = None) -> Solution:
        """The first `whole` variables are 0 or 1. The points are all that the solver met."""
        self._clock.check()
        solver, points = self._new_solver(), []
        solver.passModel(self._linear.getLp())
        solver.changeColsIntegrality(
            whole, np.arange(whole, dtype=np.int32), np.ones(whole, np.uint8)
        )
        for option, value in _INTEGER_OPTIONS.items():
            solver.setOptionValue(option, value)
        solver.setOptionValue("time_limit", self._clock.left)
        if start is not None:
            solver.setSolution(self._size, np.arange(self._size, dtype=np.int32), start)
        solver.cbMipSolution += lambda event: points.append(np.array(event.data_out.mip_solution))
        solver.run()
        status, statuses = solver.getModelStatus(), self._highspy.HighsModelStatus
        if (solution := solver.getSolution()).value_valid:
            points.append(np.array(solution.col_value))
        has_bound = status in (statuses.kOptimal, statuses.kTimeLimit, statuses.kInterrupt)
        bound = solver.getInfo().mip_dual_bound if has_bound else np.inf
        return Solution(bound, points, status == statuses.kOptimal)

    def _new_solver(self) -> Any:
        clock, solver = self._clock, self._highspy.Highs()

        def look_at_the_clock(event: Any) -> None:
            event.interrupt(clock.is_overdue())

        solver.silent()
        solver.cbSimplexInterrupt += look_at_the_clock
        solver.cbMipInterrupt += look_at_the_clock
        return solver
