"""Fitted networks: their parameters, samples and likelihoods."""
