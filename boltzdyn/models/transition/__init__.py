"""The fRBM paper's models: one energy over an action and the next state."""
