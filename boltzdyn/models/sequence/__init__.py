"""RBMs whose biases and weights are set by the past."""
