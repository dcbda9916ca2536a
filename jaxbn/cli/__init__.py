"""The `jaxbn` command."""
