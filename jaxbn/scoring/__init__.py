"""Families to scores, on top of the kernels."""
