"""How fast this machine can move memory and do arithmetic, with the threads that rungs get."""

import timeit
from functools import partial

import numpy as np

from impls._compiled.jit import parts_for, span, threaded
from impls._compiled.pointers import Doubles
from impls._compiled.vectors import LANES, STRIP, load, splat, store, sum_lanes

STREAMS = (1, 4)
"""Some processors deliver most from one place at a time, and others from several."""

_FAR_BEYOND_CACHE = 400_000_000
_MATRIX_SIDE = 1200
_WORDS_WORTH_A_THREAD = 20_000


def machine_limits() -> tuple[float, float]:
    """(bytes a second, floating-point operations a second), each the best of several tries."""
    words = np.ones(_FAR_BEYOND_CACHE // 8)
    reads = (partial(move_bytes, words, 0, streams) for streams in STREAMS)
    reading = min(min(timeit.repeat(read, number=1, repeat=5)) for read in reads)
    matrix = np.ones((_MATRIX_SIDE, _MATRIX_SIDE))
    product = np.empty_like(matrix)
    multiplying = min(timeit.repeat(lambda: np.dot(matrix, matrix, product), number=1, repeat=5))
    return words.nbytes / reading, 2 * _MATRIX_SIDE**3 / multiplying


def move_bytes(words: np.ndarray, bytes_written: int, streams: int) -> np.ndarray:
    """Only read `words` and fill a new array: the least that a kernel with that traffic does."""
    out = np.empty(bytes_written // 8)
    parts = parts_for(len(words) + len(out), _WORDS_WORTH_A_THREAD)
    _move(parts, words, len(words), streams, out, len(out))
    return out


@threaded
def _move(
    part: int, parts: int, words: Doubles, count: int, streams: int, out: Doubles, size: int
) -> float:
    """The few words that do not fill a vector are left out."""
    start, stop = span(count, part, parts)
    length, seen = (stop - start) // streams & -STRIP, splat(0.0, STRIP)
    for i in range(start, start + length, STRIP):
        for stream in range(streams):
            seen += load(words, i + stream * length, STRIP)
    total = sum_lanes(seen)
    start, stop = span(size, part, parts)
    for i in range(start, stop - LANES + 1, LANES):
        store(out, i, total)
    return total
