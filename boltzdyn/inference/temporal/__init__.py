"""Forecasts, likelihoods and inferred actions of the sequence models."""
