"""Each right rewrite on sixteen kinds of data, and each of those again with one planted mistake."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from benchmarks.agreement.rewrites import REWRITES, Array, Function, Rewrite
from vecladder.load.functions import ladder_of
from vecladder.load.ladder import CheckOptions
from vecladder.plan.check_and_time import check_and_time
from vecladder.results.model import RungResult
from vecladder.settings import INPUT_KINDS, Settings
from vecladder.worker.bench import Bench

Half = Literal["design", "held-out"]
FAR_ABOVE_ROUNDING = 1000

_DATA: dict[str, Callable[[np.random.Generator, Any], Array]] = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "positive": lambda rng, shape: rng.uniform(0.1, 1, shape),
    "large": lambda rng, shape: 1e6 * rng.normal(size=shape),
    "small": lambda rng, shape: 1e-6 * rng.normal(size=shape),
    "offset": lambda rng, shape: rng.normal(100, 1, shape),
    "whole": lambda rng, shape: rng.integers(1, 100, shape),
    "cents": lambda rng, shape: rng.uniform(1, 50, shape).round(2),
    "skewed": lambda rng, shape: rng.lognormal(0, 2, shape),
}


def _whole_result(fast: Function, size: float) -> Function:
    return lambda *arguments: np.asarray(fast(*arguments)) * (1 + size)


def _one_output(fast: Function, size: float) -> Function:
    def wrong(*arguments: Array) -> Array:
        result = np.array(fast(*arguments))
        result.flat[result.size // 2] += size * np.abs(result).max()
        return result

    return wrong


def _one_input(fast: Function, size: float) -> Function:
    """As when the last term has the wrong weight, or at size 1 is left out."""

    def wrong(*arguments: Array) -> Any:
        copies = [argument.copy() for argument in arguments]
        for copy in copies:
            copy[-1] *= 1 - size
        return fast(*copies)

    return wrong


def _stray_constant(fast: Function, size: float) -> Function:
    """As when a small number is added against a division by zero."""
    return lambda *arguments: fast(*(a + size * np.abs(a).mean() for a in arguments))


_MISTAKES = (_whole_result, _one_output, _one_input, _stray_constant)


@dataclass(frozen=True)
class Example:
    rewrite: Rewrite
    data: str
    dtype: type
    seed: int

    def __str__(self) -> str:
        return f"{self.rewrite.name}, {self.data} {self.dtype.__name__}"

    def setup(self, n: int, rng: np.random.Generator) -> tuple[Array, ...]:
        return tuple(_DATA[self.data](rng, shape).astype(self.dtype) for shape in (n, n, (n, 4)))

    def check_the_right_one(self) -> RungResult:
        return self._check(self.rewrite.fast, (1, 2, 5, 17, self.rewrite.largest))

    def check_a_wrong_one(self) -> RungResult | None:
        """The smallest of its kind, to within 3×, that is far above the rounding; or None."""
        arguments = self.setup(self.rewrite.largest, np.random.default_rng(self.seed))
        expected = np.asarray(self.rewrite.loop(*arguments))

        def error(function: Function) -> float:
            return float(np.abs(np.asarray(function(*arguments)) - expected).max())

        eps = float(np.finfo(self.dtype).eps)
        rounding = max(error(self.rewrite.fast), eps * float(np.abs(expected).max()))
        plant = _MISTAKES[self.seed % len(_MISTAKES)]
        for size in np.geomspace(eps, 1, 34):
            if (
                error(wrong := plant(self.rewrite.fast, float(size)))
                >= FAR_ABOVE_ROUNDING * rounding
            ):
                return self._check(wrong, (self.rewrite.largest,))
        return None

    def _check(self, fast: Function, sizes: tuple[int, ...]) -> RungResult:
        ladder = ladder_of({"loop": self.rewrite.loop, "fast": fast}, self.setup)
        ladder.check = CheckOptions(never=INPUT_KINDS)
        sizes = tuple(sorted({min(n, self.rewrite.largest) for n in sizes}))
        settings = Settings(sizes, self.seed, timing=False, quick=True)
        return check_and_time([Bench(ladder, settings)], ladder.outline(), settings).rungs[1]


def examples(half: Half) -> Iterator[Example]:
    """The halves share no rewrite."""
    seeds = np.random.default_rng(0)
    for position, rewrite in enumerate(REWRITES):
        for data, dtype in itertools.product(_DATA, (np.float64, np.float32)):
            example = Example(rewrite, data, dtype, int(seeds.integers(10_000)))
            if (position % 2 == 0) == (half == "design"):
                yield example
