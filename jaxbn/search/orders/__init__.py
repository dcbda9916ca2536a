"""The host side of the search over node orders."""
