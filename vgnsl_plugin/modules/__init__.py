"""Torch modules and compiled kernels. The kernels that parsing needs import no torch."""
