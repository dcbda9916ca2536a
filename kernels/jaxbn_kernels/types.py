"""The array shapes that every kernel speaks of."""

from typing import TypeAlias

from jaxtyping import Array, Bool, Float, Float64, Int, Int32, Key

RandomKey: TypeAlias = Key[Array, ""]
Graph: TypeAlias = Bool[Array, "node node"]
Graphs: TypeAlias = Bool[Array, "pop node node"]
Scores: TypeAlias = Float64[Array, "pop"]
PairValues: TypeAlias = Float64[Array, "node node"]

# One family a row: the child, its parents in rising order, then NOBODY.
Families: TypeAlias = Int32[Array, "family member"]
NOBODY = 2**31 - 1

# Settings arrive as Python numbers and are traced, so changing one compiles nothing.
Rate: TypeAlias = float | Float[Array, ""]
Count: TypeAlias = int | Int[Array, ""]
