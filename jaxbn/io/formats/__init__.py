"""The file formats of other tools: one module a format, with its `read` and `write`.

The modules whose names start with an underscore hold what several formats share.
"""
