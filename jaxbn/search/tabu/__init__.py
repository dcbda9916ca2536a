"""Hill climbing and tabu search over arcs."""
