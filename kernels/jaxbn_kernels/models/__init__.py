"""A network's tables: counting into them, looking up rows, and Gibbs sampling."""
