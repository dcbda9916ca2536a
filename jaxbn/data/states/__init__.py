"""Turning each column's cells into the codes of its states. Start at `encoder`."""
