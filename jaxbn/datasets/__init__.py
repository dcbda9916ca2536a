"""Networks to sample from: the bundled benchmarks, and random ones."""
