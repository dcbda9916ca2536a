"""Parsing numbers and times, and deciding which columns hold measurements."""
