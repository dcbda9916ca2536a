"""Which arcs to believe: graphs learned from resampled rows, and what they agree on."""
