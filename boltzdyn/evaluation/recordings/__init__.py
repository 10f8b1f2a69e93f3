"""Evaluators of models of motion on any other data set."""
