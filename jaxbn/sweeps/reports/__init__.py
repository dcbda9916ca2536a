"""From a sweep's folder to the tables, tests and plots of a paper."""
