"""What stands behind `numba_jit` in the mixture. `em_pass` is the place to start."""
