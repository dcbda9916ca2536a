"""Cutting a column of measurements into ranges."""
