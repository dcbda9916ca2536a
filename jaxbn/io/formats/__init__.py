"""Graphs and networks as the text of other tools' files, and back."""
