"""Counting a table's families, and scoring them."""
