"""Measurements of jaxbn. Each is a function from cases and options to the rows of a table."""
