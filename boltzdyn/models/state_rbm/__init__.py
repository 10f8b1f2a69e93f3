"""A conditional RBM whose context is a learned state, for identifying plants."""
