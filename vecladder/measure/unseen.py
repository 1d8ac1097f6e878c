"""Inputs that no rung has seen: from a new seed, or where `setup` has only one, a variant of it."""

import hashlib
import pickle
import random
from contextlib import suppress
from typing import Any

import numpy as np

from vecladder.containers import arrays_in, mapped
from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Arguments, Function

# Not seeded: a cache can outlive a run, in a notebook or on disk.
_entropy = random.SystemRandom()
_SEEDS_COMPARED = 3
_LONGEST_OPTION = 8
"""A string or tuple up to this length is taken for a setting, and a longer one for data."""


def new_inputs(setup: Function, n: int) -> Inputs:
    return Inputs(setup, n, _entropy.getrandbits(32))


def varies(setup: Function, n: int) -> bool:
    """Whether another seed gives another input."""
    first = digest(new_inputs(setup, n).original)
    return any(digest(new_inputs(setup, n).original) != first for _ in range(_SEEDS_COMPARED - 1))


def digest(values: tuple[Any, ...]) -> bytes:
    """Of the arrays and of Python's own types. Other objects can differ without their contents."""
    hashed = hashlib.sha256()
    for value in values:
        if isinstance(value, int | str | bytes | list | tuple | dict | set | frozenset):
            with suppress(Exception):  # it holds something that cannot be pickled
                hashed.update(pickle.dumps(value))
                continue
        for array in arrays_in(value):
            hashed.update(repr(array.tolist()).encode() if array.dtype.hasobject else _raw(array))
    return hashed.digest()


def _raw(array: np.ndarray) -> memoryview:
    return np.ravel(np.asarray(array), order="K").view(np.uint8).data


def new_amount() -> float:
    return _entropy.random()


def variant(arguments: Arguments, amount: float) -> Arguments:
    """Other contents, by the gentlest change that applies. `amount` is from 0 to 1.

    Signs, order, range and symmetry stay as far as they can, so that the rungs still accept it.
    """
    for change in (_floats_scaled, _items_shifted, _numbers_lowered):
        changed = tuple(change(argument, amount) for argument in arguments)
        if any(new is not old for new, old in zip(changed, arguments, strict=True)):
            return changed
    return arguments


def _factor(amount: float) -> float:
    return 0.99 - 0.02 * amount


def _steps(count: int, amount: float) -> int:
    return 1 + int(amount * count / 4)


def _floats_scaled(value: Any, amount: float) -> Any:
    def scaled(array: np.ndarray) -> np.ndarray:
        holds_floats = array.ndim and array.dtype.kind in "fc" and array.any()
        return array * _factor(amount) if holds_floats else array

    return mapped(value, scaled)


def _items_shifted(value: Any, amount: float) -> Any:
    def shifted(array: np.ndarray) -> np.ndarray:
        if not array.ndim or len(array) < 2:
            return array
        steps = _steps(len(array), amount)
        moved = np.roll(array, steps, axis=0)
        if not _is_a_permutation(array):  # with a repeat in it, following its cycles never ends
            moved[:steps] = array[:1]
        return moved

    changed = mapped(value, shifted)
    if changed is value and type(value) in (str, bytes, tuple, list):
        steps = _steps(len(value), amount)
        return value[:1] * steps + value[:-steps] if len(value) > _LONGEST_OPTION else value
    return changed


def _is_a_permutation(array: np.ndarray) -> bool:
    return array.dtype.kind in "iu" and np.array_equal(np.sort(array), np.arange(len(array)))


def _numbers_lowered(value: Any, amount: float) -> Any:
    if type(value) is int and value > _LONGEST_OPTION:
        return value - _steps(value, amount)
    return mapped(value, lambda number: number * _factor(amount))
