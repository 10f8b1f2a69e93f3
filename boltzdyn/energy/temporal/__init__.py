"""RBMs whose biases and weights follow the past."""
