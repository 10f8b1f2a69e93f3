"""Models of the next state given the past, one file a family."""
