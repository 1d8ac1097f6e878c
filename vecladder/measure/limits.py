"""How fast this machine can move memory and do arithmetic, with the threads that rungs get."""

import timeit

import numba
import numpy as np

from impls._jit import parts_for, span, threaded

_FAR_BEYOND_CACHE = 400_000_000
_MATRIX_SIDE = 1200
_STREAMS = 4
_WORDS_WORTH_A_THREAD = 20_000


def machine_limits() -> tuple[float, float]:
    """(bytes a second, floating-point operations a second), each the best of several tries."""
    words = np.ones(_FAR_BEYOND_CACHE // 8, dtype=np.int64)
    reading = min(timeit.repeat(lambda: move_bytes(words, 0), number=1, repeat=8))
    matrix = np.ones((_MATRIX_SIDE, _MATRIX_SIDE))
    product = np.empty_like(matrix)
    multiplying = min(timeit.repeat(lambda: np.dot(matrix, matrix, product), number=1, repeat=5))
    return words.nbytes / reading, 2 * _MATRIX_SIDE**3 / multiplying


def move_bytes(words: np.ndarray, bytes_written: int) -> np.ndarray:
    """Only read `words` and fill a new array: the least that a kernel with that traffic does."""
    out = np.empty(bytes_written // 8, dtype=np.int64)
    _move(parts_for(len(words) + len(out), _WORDS_WORTH_A_THREAD), words, out)
    return out


@threaded
def _move(parts: int, words: np.ndarray, out: np.ndarray) -> int:
    total = 0
    for part in numba.prange(parts):
        start, stop = span(len(words), part, parts)
        # One core draws more from several places at once than from one.
        length = (stop - start) // _STREAMS
        a, b = words[start:], words[start + length :]
        c, d = words[start + 2 * length :], words[start + 3 * length :]
        seen = 0
        for i in range(length):
            seen += a[i] ^ b[i] ^ c[i] ^ d[i]
        start, stop = span(len(out), part, parts)
        share = out[start:stop]
        for i in range(len(share)):
            share[i] = seen
        total += seen
    return total
