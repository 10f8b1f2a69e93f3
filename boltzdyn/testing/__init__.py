"""Checks that hold a model to what its `ModelEntry` declares. They need no test framework."""

from boltzdyn.testing.suite import check_model, checks_for

__all__ = ["check_model", "checks_for"]
