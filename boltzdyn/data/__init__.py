"""Trajectories, their scaling and windows, and the environments that make them."""
