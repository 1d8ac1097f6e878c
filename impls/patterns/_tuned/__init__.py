"""What stands behind `numba_jit` in each pattern, one module for each."""
