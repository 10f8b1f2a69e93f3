"""A plugin for boltzdyn, with a learning rule and a model."""
