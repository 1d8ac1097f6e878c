"""Whether machine code may be kept on disk: the `cache=` of every compiled function."""

import numba


def _has_writable_folder() -> bool:
    try:
        numba.njit(cache=True)(lambda: None)
    except RuntimeError:  # Numba found nowhere to write
        return False
    return True


def _has_default_options() -> bool:
    """Numba's cache ignores these switches: code compiled under one would be run without it."""
    config = numba.config
    debugging = config.BOUNDSCHECK or config.DEBUGINFO_DEFAULT or config.DISABLE_JIT
    return not debugging and config.OPT == 3 and bool(config.LOOP_VECTORIZE)


CACHE = _has_default_options() and _has_writable_folder()
