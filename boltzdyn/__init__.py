"""Learn how a system moves with Boltzmann machines."""

import lazy_loader

# Names are listed in __init__.pyi, and imported on first use, so that planning a study and
# `--help` load neither NumPy nor Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
