"""Learning rules, optimisers, the training loop and checkpoints."""
