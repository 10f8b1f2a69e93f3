"""NumPy arrays, Numba kernels and BLAS."""
