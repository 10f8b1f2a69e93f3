"""Models of independent cases."""
