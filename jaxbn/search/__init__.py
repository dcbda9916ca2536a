"""The search loop, and a folder for each family of methods."""
