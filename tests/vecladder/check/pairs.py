"""A loop and its rewrite, and what the checker says of them."""

from collections.abc import Callable
from typing import NamedTuple

import vecladder
from vecladder.load.functions import ladder_of
from vecladder.load.ladder import CheckOptions
from vecladder.plan.check_and_time import check_and_time
from vecladder.settings import INPUT_KINDS, Settings
from vecladder.worker.bench import Bench

NOT_VARIED = {"check_never": INPUT_KINDS}


class Pair(NamedTuple):
    setup: Callable
    loop: Callable
    fast: Callable
    sizes: tuple[int, ...] = (1, 2, 5, 33, 200)

    def complaint(self, **options):
        """The checker's message on one line; "" if the two agree."""
        rungs = {"loop": self.loop, "fast": self.fast}
        try:
            vecladder.assert_agree(rungs, self.setup, self.sizes, **NOT_VARIED | options)
        except AssertionError as error:
            return " ".join(str(error).split())
        return ""


def normal(scale=1.0, offset=0.0, dtype=float, extra=0):
    return lambda n, rng: ((offset + scale * rng.normal(size=n + extra)).astype(dtype),)


def uniform(high=1.0):
    return lambda n, rng: (rng.uniform(0, high, size=n),)


def integers(low, high, dtype=int):
    return lambda n, rng: (rng.integers(low, high, size=n).astype(dtype),)


def each(function):
    return lambda values: [function(value) for value in values.tolist()]


def mean(values):
    return sum(values) / len(values)


def two_pass_variance(x):
    centre = mean(x)
    return mean([(value - centre) ** 2 for value in x])


def moving_sums(x):
    return [sum(x[i : i + 3]) for i in range(len(x) - 2)]


def moving_sums_by_cumsum(x):
    totals = x.cumsum()
    totals[3:] -= totals[:-3].copy()
    return totals[2:]


def checked(functions, setup=None, sizes=None, check=None, **options):
    """The whole result of a check, made in this process."""
    ladder = ladder_of(functions, setup, **options)
    ladder.check = check or CheckOptions(never=INPUT_KINDS)
    settings = Settings(sizes, timing=False)
    return check_and_time([Bench(ladder, settings)], ladder.outline(), settings, repr)
