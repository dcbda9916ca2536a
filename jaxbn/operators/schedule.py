"""An optax schedule as plain data, which a result can record and a command line can spell."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from jaxbn.errors import InputError, unknown


@dataclass(frozen=True)
class Schedule:
    """An optax schedule in a form that a result can record and a command line can express.

    Attributes:
        function: The name of a function in `optax.schedules`.
        arguments: Its keyword arguments.

    Examples:
        >>> from jaxbn.operators import Schedule
        >>> float(Schedule.of("linear_schedule", 20, 0, 4)(1))
        15.0
    """

    function: str
    arguments: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        try:
            float(self(0))
        except InputError:
            raise
        except (ValueError, TypeError, ArithmeticError, AttributeError) as error:
            raise InputError(f"optax cannot make the schedule {self.function}: {error}") from None

    @classmethod
    def of(cls, function: str, /, *placed: Any, **named: Any) -> "Schedule":
        """Make a schedule from a function's name, and its arguments as optax takes them."""
        return cls(function, inspect.signature(_maker(function)).bind(*placed, **named).arguments)

    def __call__(self, count: int) -> Any:
        return self._made(count)

    def __getstate__(self) -> dict[str, Any]:
        """Optax's functions are closures, which cannot be sent to another process."""
        return {"function": self.function, "arguments": self.arguments}

    @cached_property
    def _made(self) -> Callable[[int], Any]:
        return _maker(self.function)(**self.arguments)


def _maker(function: str) -> Callable[..., Any]:
    from optax import schedules

    known = dict(inspect.getmembers(schedules, inspect.isfunction))
    if function not in known:
        raise unknown("optax schedule", function, known)
    return known[function]
