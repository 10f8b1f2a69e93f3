"""Evaluators of static models and of memories."""
