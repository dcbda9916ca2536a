"""Benchmark networks, sweeps over them, and reports on sweeps."""
