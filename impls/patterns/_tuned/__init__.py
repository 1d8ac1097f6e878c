"""What stands behind `numba_jit` in each pattern, in a module of the ladder's name.

`impls._compiled` defines the terms: vector, lane, strip, part, tile.
"""
