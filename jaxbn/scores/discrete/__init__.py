"""Local scores and independence tests that come from counting the states of a table's columns."""
