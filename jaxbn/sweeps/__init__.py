"""Grids of runs: describing one, running it anywhere, and keeping what it finds."""
