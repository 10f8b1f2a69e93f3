"""Speed and memory, beside a PyTorch peer. `python -m benchmarks --help` tells how."""
