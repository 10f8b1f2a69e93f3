"""The fRBM paper's scores, for models of motion on any data with images or actions."""
