"""Listing the variations of one input, and making each of them."""

import itertools
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from vecladder.containers import arrays_in, map_arrays
from vecladder.load.call_graph import call_graph, codes_in
from vecladder.load.ladder import Arguments, Ladder
from vecladder.settings import INPUT_KINDS
from vecladder.vary.kinds import CHANGES, Hints, fortran_order, strided

_MOST_TARGETS = 8
_FEW = 64
_A_COUNT = -1
"""In place of an index into `CHANGES`: set a whole-number argument to 0, as k in x[:-k]."""


@dataclass(frozen=True)
class Variation:
    kind: str
    change: int
    """Which of the kind's `CHANGES`."""
    target: int | None
    """Which of the arguments' arrays, or for `empty` which length; None for all together."""


class InputVariations:
    """`other_seed` is the same input from another seed, which shows what `setup` keeps fixed."""

    def __init__(
        self, ladder: Ladder, arguments: Arguments, other_seed: Arguments, n: int, seed: int
    ) -> None:
        self.arguments, self._n, self._seed = arguments, n, seed
        self._arrays = arrays_in(arguments)
        self._others = others = arrays_in(other_seed)
        self._single_input = ladder.single_input
        self._fixed = [
            i < len(others) and array.dtype.kind in "biufc" and np.array_equal(array, others[i])
            for i, array in enumerate(self._arrays)
        ]
        self.ignores_its_seed = any(array.ndim for array in self._arrays) and all(
            fixed or array.dtype.kind not in "biufc"
            for fixed, array in zip(self._fixed, self._arrays, strict=True)
        )
        if ladder.single_input:  # real data is not symmetric by design
            self._fixed, self.ignores_its_seed = [False] * len(self._fixed), False
        self._constants = _constants(ladder, arguments)

    def variations(self, growing: set[int]) -> list[Variation]:
        """One of each kind in turn, in case time runs out. `growing` lengths grow with n."""
        positions = [i for i, array in enumerate(self._arrays) if array.ndim][:_MOST_TARGETS]
        positions += [i for i, array in enumerate(self._arrays) if not array.ndim][:_MOST_TARGETS]
        targets = [None, *positions] if len(positions) > 1 else [None]
        by_kind = {
            kind: [Variation(kind, v, t) for v in range(len(changes)) for t in targets]
            for kind, changes in CHANGES.items()
        }
        by_kind["zeros"] += [
            Variation("zeros", _A_COUNT, position)
            for position, argument in enumerate(self.arguments)
            if type(argument) is int
            and argument
            and argument not in {self._n, *lengths(self.arguments)}
        ]
        by_kind["empty"] = [Variation("empty", 0, length) for length in sorted(growing)]
        frames = [i for i, argument in enumerate(self.arguments) if _is_pandas(argument)]
        targets = [None, *frames] if len(frames) > 1 else [None]
        by_kind["index"] = [Variation("index", v, t) for t in targets for v in (0, 1)]
        turns = itertools.zip_longest(*(self._distinct(by_kind[kind]) for kind in INPUT_KINDS))
        return [variation for turn in turns for variation in turn if variation]

    def _distinct(self, variations: list[Variation]) -> list[Variation]:
        """Without those that change nothing, and "all together" where that is only one."""
        seen, found = set(), []
        for variation in variations:
            with suppress(Exception):  # such as a category that does not exist
                varied = self.apply(variation)
                pairs = zip(arrays_in(varied), self._arrays, strict=False)
                changed = tuple(_layout_and_bytes(a) != _layout_and_bytes(b) for a, b in pairs)
                key = variation.change, changed if any(changed) else variation.target
                if varied is not self.arguments and key not in seen:
                    seen.add(key)
                    found.append(variation)
        return found

    def apply(self, variation: Variation) -> Arguments:
        if variation.kind == "empty":
            return cut(self.arguments, variation.target or 0, np.arange(0))
        if variation.kind == "index":
            return self._relabelled(variation)
        if variation.change == _A_COUNT:
            return tuple(0 if i == variation.target else a for i, a in enumerate(self.arguments))
        change, counter = CHANGES[variation.kind][variation.change], itertools.count()

        def vary(array: np.ndarray) -> np.ndarray:
            position = next(counter)
            if variation.target not in (None, position):
                return array
            rng = np.random.default_rng([self._seed, position, variation.change, array.size])
            return change(array, Hints(rng, self._edges(position), self._fixed[position]))

        return map_arrays(self.arguments, vary)

    def changed_by(self, varied: Arguments) -> list[int]:
        """The positions of the arrays whose values are other ones now."""
        pairs = enumerate(zip(arrays_in(varied), self._arrays, strict=True))
        return [i for i, (a, b) in pairs if a.shape == b.shape and not np.array_equal(a, b)]

    def with_ordinary_values(self, position: int) -> Arguments:
        """One array replaced by values of no special kind: another seed's, or its own moved on."""
        counter, usual = itertools.count(), self._arrays[position]
        other = self._others[position] if position < len(self._others) else usual
        if self._single_input and usual.ndim:
            other = np.roll(usual, 1, axis=0)
        fits = other.shape == usual.shape and not self._fixed[position]
        return map_arrays(
            self.arguments, lambda a: other if next(counter) == position and fits else a
        )

    def _edges(self, position: int) -> np.ndarray:
        """Numbers with which this array's values may be compared, the likelier ones repeated."""
        others = self._arrays[:position][:_FEW] + self._arrays[position + 1 :][:_FEW]
        values = [np.ravel(array)[:_FEW] for array in others if array.dtype.kind == "f"]
        # The fewer values an argument has, the likelier it is that they are thresholds.
        repeated = [np.resize(each, _FEW // len(each) * 4) for each in values if 0 < len(each) < 16]
        return np.concatenate([np.tile(self._constants, 8), *values, *repeated], dtype=float)

    def _relabelled(self, variation: Variation) -> Arguments:
        """As after sorting, or after filtering: the same rows, under other labels."""

        def relabel(position: int, frame: Any) -> Any:
            if variation.target not in (None, position) or not _is_pandas(frame):
                return frame
            rows = np.arange(len(frame))
            if frame.index.tolist() != rows.tolist():
                return frame
            return frame.set_axis(2 * rows + 1 if variation.change else rows[::-1])

        varied = tuple(itertools.starmap(relabel, enumerate(self.arguments)))
        same = all(a is b for a, b in zip(varied, self.arguments, strict=True))
        return self.arguments if same else varied


def lengths(arguments: Arguments) -> set[int]:
    return {length for array in arrays_in(arguments) for length in array.shape}


def cut(arguments: Arguments, length: int, keep: np.ndarray) -> Arguments:
    """Only these positions of every axis of that length, since such axes mostly belong together."""

    def take(array: np.ndarray) -> np.ndarray:
        for axis in [axis for axis, own in enumerate(array.shape) if own == length]:
            array = array.take(keep, axis)
        return array

    return keeping_layout(arguments, take)


def keeping_layout(arguments: Arguments, change: Callable[[np.ndarray], np.ndarray]) -> Arguments:
    def changed(array: np.ndarray) -> np.ndarray:
        new = change(array)
        if new is array or array.flags.c_contiguous:
            return new
        return fortran_order(new) if array.flags.f_contiguous else strided(new)

    return map_arrays(arguments, changed)


def _layout_and_bytes(array: np.ndarray) -> tuple[Any, ...]:
    return array.dtype, array.shape, array.strides, array.dtype.hasobject or array.tobytes()


def _is_pandas(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return bool(pandas and isinstance(value, pandas.DataFrame | pandas.Series))


def _constants(ladder: Ladder, arguments: Arguments) -> np.ndarray:
    """The numbers that the reference is written with, reads from globals, or is given."""
    graph = call_graph(ladder.reference.call)
    codes = [code for function in graph.functions for code in codes_in(function.__code__)]
    values = [constant for code in codes for constant in code.co_consts]
    values += [*(namespace[key] for namespace, key in graph.data.values()), *graph.enclosed]
    found: list[float] = []
    items: Any
    for value in (*values, *(each for each in arguments if isinstance(each, int))):
        value = value.flat[:_FEW].tolist() if isinstance(value, np.ndarray) else value
        items = value[:_FEW] if isinstance(value, tuple | list) else [value]
        found += [float(x) for x in items if isinstance(x, int | float) and abs(x) < 1e300]
    return np.unique(found)[: 4 * _FEW]
