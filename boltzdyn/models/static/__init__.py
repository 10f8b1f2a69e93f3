"""Models of independent cases, one file a family."""
