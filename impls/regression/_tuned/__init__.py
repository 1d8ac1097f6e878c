"""What stands behind `numba_jit` in least squares.

    residuals  one pass over X for `predict`, `cost` and `batch_update`
    qr         the QR factorization for `normal_equation`, `cost_surface` and `rate_sweep`
    lines      the dot products that those share

The other modules have their ladder's name. `impls._compiled` defines the terms: vector, lane,
strip, part, line, tile.
"""
