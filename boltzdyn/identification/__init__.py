"""Choosing a model for a user's recordings."""
