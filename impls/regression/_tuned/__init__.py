"""What stands behind `numba_jit` in least squares."""
