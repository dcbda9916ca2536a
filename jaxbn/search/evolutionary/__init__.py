"""The genetic algorithms and simulated annealing, whose population is one tensor of graphs."""
