"""The arguments for one size and seed, and fresh copies of them for every call."""

import copy
import inspect
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from vecladder.load.ladder import Arguments, Function, can_take


class Inputs:
    def __init__(self, setup: Function, n: int, seed: int) -> None:
        self.n, self.seed, self._setup = n, seed, setup
        self.original = self._build()

    def fresh(self) -> Arguments:
        """A copy with the original's strides, overlaps and read-only flags."""
        try:
            return copy.deepcopy(self.original, _copies_of_views(self.original))
        except TypeError:  # a generator, say, cannot be copied
            return self._build()

    @property
    def bytes(self) -> int:
        return sum(getattr(argument, "nbytes", 0) for argument in self.original)

    @property
    def used_up_by_a_call(self) -> bool:
        return any(isinstance(argument, Iterator) for argument in self.original)

    def _build(self) -> Arguments:
        # Many a setup ignores `rng` and draws from the global generators. It repeats all the same.
        numpy_state, python_state = np.random.get_state(), random.getstate()
        np.random.seed(self.seed % 2**32)
        random.seed(self.seed)
        try:
            if _wants_a_generator(self._setup):
                made = self._setup(self.n, np.random.default_rng(self.seed))
            else:
                made = self._setup(self.n)
        finally:
            np.random.set_state(numpy_state)
            random.setstate(python_state)
        if made is None:
            raise ValueError("setup returned nothing: it must return the arguments, as a tuple")
        return made if isinstance(made, tuple) else (made,)


def _wants_a_generator(setup: Function) -> bool:
    """Not so for `setup(n)`, or `setup(n, columns=3)`."""
    if not can_take(setup, 1):
        return True
    others = list(inspect.signature(setup).parameters.values())[1:]
    return bool(others) and not isinstance(others[0].default, int | float | str | tuple)


def _copies_of_views(arguments: Arguments) -> dict[int, Any]:
    """A memo for `deepcopy`, which would turn each view into an array of its own."""
    memo: dict[int, Any] = {}
    for array in arguments:
        if type(array) is not np.ndarray or array.dtype.hasobject or not array.size:
            continue
        base = array.base if type(array.base) is np.ndarray and array.base.flags.forc else array
        overlaps = sum(base is a or base is getattr(a, "base", None) for a in arguments) > 1
        if base is not array and (overlaps or not array.flags.forc):
            memory = copy.deepcopy(base, memo).ravel(order="K")
            offset = array.ctypes.data - base.ctypes.data
            memo[id(array)] = np.ndarray(array.shape, array.dtype, memory, offset, array.strides)
        elif array.flags.writeable:
            continue
        else:
            memo[id(array)] = array.copy(order="K")
        memo[id(array)].flags.writeable = array.flags.writeable
    return memo
