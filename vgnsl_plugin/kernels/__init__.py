"""Support for the functions that Numba compiles, which we call kernels."""
