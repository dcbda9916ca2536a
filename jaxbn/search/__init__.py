"""What every population method shares: the loop, constraints and repair."""
