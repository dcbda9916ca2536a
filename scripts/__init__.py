"""Tools for those who work on jaxbn. They are not installed with it."""
