"""What a user asks of a search."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

from jaxbn.data.options import TableOptions
from jaxbn.data.table import Table
from jaxbn.errors import InputError, as_list, check_number, check_whole, unknown
from jaxbn.graphs.constraints import Constraints, constraints_for
from jaxbn.graphs.knowledge import Knowledge, record_of
from jaxbn.scores import Score
from jaxbn.search.method import Method
from jaxbn.search.registry import settings_of


def check_seed(seed: object, name: str = "seed") -> None:
    check_whole(name, seed, 0, 2**53)


@dataclass(frozen=True)
class Request:
    """All that decides a result, beside the table."""

    method: Method
    score: Score
    seed: int = 0
    time_limit: float | None = None
    knowledge: Knowledge = field(default_factory=Knowledge)

    def __post_init__(self) -> None:
        check_seed(self.seed)
        object.__setattr__(self, "seed", int(self.seed))
        if (limit := self.time_limit) is not None:
            check_number("time_limit", limit, 0)
            object.__setattr__(self, "time_limit", None if limit == math.inf else float(limit))

    def check_obeyed(self, options: TableOptions) -> None:
        known = self.knowledge
        given = vars(known) | vars(options) | {"parent_caps": known.parent_caps or None}
        for option in as_list("refuses", self.method.refuses):
            if option not in given:
                raise unknown("option in the method's `refuses`:", option, given)
            if given[option] is not None:
                name = self.method.name
                raise InputError(
                    f"the method {name!r} takes no {option}; leave that out, or use 'memetic'"
                )

    def fitted_to(self, table: Table) -> tuple[Self, Constraints]:
        """With the sizes that depend on the table filled in. What cannot hold there is refused."""
        method = self.method.sized_for(table.nodes)
        constraints = constraints_for(table, self.knowledge, method.default_max_parents)
        return replace(self, method=method), constraints

    def identity(self, table: Table) -> dict[str, Any]:
        """As plain data, what must be equal for two searches to take the same path."""
        return {
            "method": self.method.name,
            "settings": settings_of(self.method),
            "score": {"name": self.score.name, **settings_of(self.score)},
            "seed": self.seed,
            "knowledge": record_of(self.knowledge, table),
        }
