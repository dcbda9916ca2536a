"""The inner loops of `memetic` and of simulated annealing."""
