"""The methods: each a composition of operators, with its settings."""
