"""The arguments for one size and seed, and fresh copies of them for every call."""

import copy
import inspect
import random
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from vecladder.containers import arrays_in, deep_copy
from vecladder.load.ladder import Arguments, Function, as_arguments, can_take
from vecladder.load.seeds import generators_restored, seed_generators

_IMMUTABLE = {bool, int, float, complex, str, np.float64, np.int64}


class Inputs:
    """`original` is never given to a rung, and so stays as `setup` made it."""

    def __init__(self, setup: Function, n: int, seed: int) -> None:
        self.n, self.seed, self._setup = n, seed, setup
        self.original = self._build()

    @classmethod
    def given(cls, arguments: Arguments, n: int, seed: int) -> "Inputs":
        return cls(lambda n: arguments, n, seed)

    def fresh(self) -> Arguments:
        """A copy with the original's strides, overlaps and read-only flags."""
        memo = _memo_for(self.original)
        copies, rebuilt = [], None
        for position, argument in enumerate(self.original):
            try:
                copies.append(copy.deepcopy(argument, memo))
            except Exception:  # a generator or a pool of threads, say, which `setup` makes anew
                memo = _memo_for(self.original)  # the other holds half-made copies
                rebuilt = rebuilt or self._build()
                is_new = rebuilt[position] is not argument
                copies.append(rebuilt[position] if is_new else deep_copy(argument, {}))
        return tuple(copies)

    @cached_property
    def bytes(self) -> int:
        """What one fresh copy takes."""
        return sum(max(array.nbytes, _span(array)) for array in arrays_in(self.original))

    @property
    def used_up_by_a_call(self) -> bool:
        return any(isinstance(argument, Iterator) for argument in self.original)

    def _build(self) -> Arguments:
        # Many a setup ignores `rng` and draws from the global generators. It repeats all the same.
        with generators_restored():
            seed_generators(self.seed)
            if wants_a_generator(self._setup):
                made = self._setup(self.n, np.random.default_rng(self.seed))
            else:
                made = self._setup(self.n)
        if made is None:
            raise ValueError("setup returned nothing: it must return the arguments, as a tuple")
        return as_arguments(made)


def wants_a_generator(setup: Function) -> bool:
    """Not so for `setup(n)`, `setup(n, columns=3)` or `setup(n, dtype=None)`."""
    if not can_take(setup, 1):
        return True
    if not can_take(setup, 2):
        return False
    second = list(inspect.signature(setup).parameters.values())[1:2]
    return any(
        isinstance(parameter.default, np.random.Generator | np.random.RandomState | random.Random)
        or parameter.default is np.random
        or (
            parameter.default is None
            and any(word in parameter.name.lower() for word in ("rng", "rand", "gen", "seed"))
        )
        for parameter in second
    )


def _span(array: np.ndarray) -> int:
    low, high = byte_bounds(array)
    return high - low


def _memo_for(arguments: Arguments) -> dict[int, Any]:
    """Ready-made copies for `deepcopy`, of what it would copy slowly or unfaithfully."""
    lists = [argument for argument in arguments if type(argument) is list]
    lists += [row for each in lists if each and type(each[0]) is list for row in each]
    flat = (each for each in lists if type(each) is list and set(map(type, each)) <= _IMMUTABLE)
    return {id(each): each.copy() for each in flat} | _copies_of_views(arguments)


def _copies_of_views(arguments: Arguments) -> dict[int, Any]:
    """`deepcopy` would turn each view into a dense array of its own.

    Views that overlap are copied together, and only as much of their base as they span.
    """
    arrays = [a for a in arguments if type(a) is np.ndarray and a.size and not a.dtype.hasobject]
    groups: list[list[np.ndarray]] = []
    for array in sorted(arrays, key=byte_bounds):
        if groups and byte_bounds(array)[0] < max(byte_bounds(a)[1] for a in groups[-1]):
            groups[-1].append(array)
        else:
            groups.append([array])
    memo = {}
    for group in groups:
        if len(group) == 1 and group[0].flags.forc and group[0].flags.writeable:
            continue
        low = byte_bounds(group[0])[0]
        memory = np.zeros(max(byte_bounds(a)[1] for a in group) - low, np.uint8)
        for array in group:
            view = np.ndarray(
                array.shape, array.dtype, memory, array.ctypes.data - low, array.strides
            )
            view[...] = array
            view.flags.writeable = array.flags.writeable
            memo[id(array)] = view
    return memo
