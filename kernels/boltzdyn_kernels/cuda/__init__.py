"""CuPy arrays, numba.cuda kernels and cuBLAS."""
