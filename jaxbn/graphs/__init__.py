"""DAGs, equivalence classes, constraints and metrics."""
