"""Cycles and constraints in a population of graphs."""
