"""What stands behind `numba_jit` in the mixture. `sweep` is the place to start."""
