"""Inputs that no rung has seen.

They come from a new seed. Where `setup` has only one input for a size, they are variants of that
input, which are never timed. They serve to detect a cache, or as *decoys*: calls on them make the
processor forget which way the branches go on the real input.
"""

import random
from typing import Any

import numpy as np

from vecladder.check.outputs import argument_tree, digest
from vecladder.containers import map_arrays
from vecladder.load.call_graph import call_graph
from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Arguments, Function

# Not seeded: a cache can outlive a run, in a notebook or on disk.
_entropy = random.SystemRandom()
_SEEDS_COMPARED = 3
_LONGEST_OPTION = 8
"""A string or tuple up to this length is taken for a setting, and a longer one for data."""
_LONGEST_PATH = 500


def new_seed() -> int:
    return _entropy.getrandbits(32)


def depends_on_seed(setup: Function, n: int) -> bool:
    """Whether another seed gives another input."""
    inputs = (Inputs(setup, n, new_seed()).original for _ in range(_SEEDS_COMPARED))
    digests = map(digest, map(argument_tree, inputs))
    first = next(digests)
    return any(other != first for other in digests)


def variant(arguments: Arguments, seed: int, every_array: bool = False) -> Arguments:
    """Arguments with other contents, by the gentlest change that applies.

    Signs, order, range and symmetry stay as far as they can, so that the rungs still accept them.
    Beside floats, arrays of other types are changed only if `every_array` is set.
    """
    for change in (_floats_scaled, _items_redrawn, _numbers_lowered):
        changed = tuple(change(argument, seed) for argument in arguments)
        if any(new is not old for new, old in zip(changed, arguments, strict=True)):
            if every_array and change is _floats_scaled:
                return tuple(_items_redrawn(argument, seed) for argument in changed)
            return changed
    return arguments


def shuffled(arguments: Arguments, seed: int, call: Function) -> Arguments:
    """Arguments for `call` with the rows of each array, and the letters of a long text, shuffled.

    What it may rely on stays: a sorted array, and a matrix that is not taller than it is wide. So
    do integers and text if it runs compiled code, which would index by them without checking.
    """
    compiled = call_graph(call).compiled

    def rows_shuffled(array: np.ndarray) -> np.ndarray:
        is_long = array.ndim and len(array) > max(array.shape[1:], default=1)
        is_safe = array.dtype.kind in "fb" or (not compiled and _is_integers_or_text(array))
        if not (is_long and is_safe):
            return array
        if (array[1:] >= array[:-1]).all() or (array[1:] <= array[:-1]).all():
            return array
        return np.random.default_rng(seed).permutation(array)

    def shuffled_argument(value: Any) -> Any:
        if not compiled and type(value) in (str, bytes, tuple) and len(value) > _LONGEST_PATH:
            return _joined_like(value, random.Random(seed).sample(value, len(value)))
        return map_arrays(value, rows_shuffled)

    return tuple(map(shuffled_argument, arguments))


def _is_integers_or_text(array: np.ndarray) -> bool:
    return array.dtype.kind in "iu" or all(isinstance(item, str | bytes) for item in array.flat)


def _joined_like(value: Any, items: list[Any]) -> Any:
    return "".join(items) if isinstance(value, str) else type(value)(items)


def _factor(seed: int) -> float:
    return random.Random(seed).uniform(0.97, 0.99)


def _lowered(count: int, seed: int) -> int:
    return count - random.Random(seed).randint(1, max(1, count // 4))


def _positions(count: int, seed: int) -> np.ndarray:
    """Positions drawn with repeats. None is past its own place, so sorted data stay sorted, and
    an index that pointed backwards still does."""
    drawn = np.random.default_rng(seed).integers(_lowered(count, seed), size=count)
    return np.minimum(np.sort(drawn), np.arange(count))


def _floats_scaled(value: Any, seed: int) -> Any:
    def scaled(array: np.ndarray) -> np.ndarray:
        holds_floats = array.ndim and array.dtype.kind in "fc" and array.any()
        return array * _factor(seed) if holds_floats else array

    return map_arrays(value, scaled)


def _items_redrawn(value: Any, seed: int) -> Any:
    def redrawn(array: np.ndarray) -> np.ndarray:
        if not array.ndim or len(array) < 2 or (array.dtype.kind in "fc" and array.any()):
            return array
        if _is_a_permutation(array):  # with a repeat in it, following its cycles would never end
            return np.random.default_rng(seed).permutation(array)
        return array[_positions(len(array), seed)]

    changed = map_arrays(value, redrawn)
    if changed is value and type(value) in (str, bytes, tuple, list):
        if len(value) <= _LONGEST_OPTION:
            return value
        return _joined_like(value, [value[position] for position in _positions(len(value), seed)])
    return changed


def _is_a_permutation(array: np.ndarray) -> bool:
    if array.dtype.kind not in "iu":
        return False
    in_order = np.arange(len(array))
    return np.array_equal(np.sort(array), in_order) and not np.array_equal(array, in_order)


def _numbers_lowered(value: Any, seed: int) -> Any:
    if type(value) is int and value > _LONGEST_OPTION:
        return _lowered(value, seed)
    return map_arrays(value, lambda number: number * _factor(seed))
