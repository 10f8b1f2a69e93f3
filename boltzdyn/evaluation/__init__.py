"""Metrics, and the evaluators that a study applies."""
