"""Evaluators of models of motion on the rendered pendulum, a shard at a time."""
