"""The loop that runs every phase of training, with optimisers and checkpoints."""
