"""The energies that only static models use."""
