"""VG-NSL: the torch definition, and compiled kernels that compute the same."""
