"""The rules that train a `Machine`. Each adds Σ weight · −∂F at points of its own choosing."""
