"""Scores of acting with a model in the environment that its data came from."""
