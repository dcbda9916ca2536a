"""Benchmark networks and their samples."""
