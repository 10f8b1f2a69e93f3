"""Models with a hidden state in continuous time."""
