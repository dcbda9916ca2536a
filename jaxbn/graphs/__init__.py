"""Results out: equivalence classes, metrics and fitted models."""
