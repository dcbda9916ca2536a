"""The `jaxbn` command: `main`, one module for each subcommand, and their shared `options`."""

# The exit statuses, beside 0 for success.
FAILED, MISTAKE, INTERRUPTED, BROKEN_PIPE = 1, 2, 130, 141
