"""Chances of crossover and mutation that follow fitness, for CGASA and GASA."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from jaxtyping import Array, Float64

from jaxbn.errors import check_number
from jaxbn_kernels.operators.rates import Standing, cloud_rates, linear_rates
from jaxbn_kernels.types import RandomKey

Chances: TypeAlias = Float64[Array, "decision"]
AdaptiveRate: TypeAlias = Callable[[RandomKey, Standing], Chances]


@dataclass(frozen=True)
class LinearRate:
    """For GASA (a reconstruction): a probability that falls linearly as fitness rises.

    Attributes:
        peak: The probability at the population's mean fitness. It falls to 0 at the best fitness.
        unfit: The probability below the mean fitness.
    """

    peak: float = 1.0
    unfit: float = 1.0

    def __post_init__(self) -> None:
        check_number("peak", self.peak, 0, 1)
        check_number("unfit", self.unfit, 0, 1)

    def __call__(self, key: RandomKey, standing: Standing) -> Chances:
        return linear_rates(standing, float(self.peak), float(self.unfit))


@dataclass(frozen=True)
class CloudRate(LinearRate):
    """CGASA's cloud model: a probability that follows a bell curve of random width.

    Attributes:
        peak: The height of the bell, which applies from the population's mean fitness upward.
        unfit: The probability below the mean fitness.
        floor: The probability above a fitness of 0.95, or None to use the bell there too.
        width: The mean of the bell's standard deviation, which is drawn anew for each decision.
        fuzz: How much that standard deviation varies, relative to its mean.
    """

    floor: float | None = 0.2
    width: float = 1 / 3
    fuzz: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.floor is not None:
            check_number("floor", self.floor, 0, 1)
        check_number("width", self.width, 0, 10**6)
        check_number("fuzz", self.fuzz, 0, 10**6)

    def __call__(self, key: RandomKey, standing: Standing) -> Chances:
        floor = None if self.floor is None else float(self.floor)
        heights, spread = (float(self.peak), float(self.unfit)), (self.width, self.fuzz)
        return cloud_rates(key, standing, *heights, floor, *map(float, spread))
