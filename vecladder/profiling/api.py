"""`vecladder.explain`. It runs in the caller's process, so any function will do."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from vecladder.errors import UsageError
from vecladder.load.functions import ladder_of
from vecladder.load.ladder import Function
from vecladder.measure.calls import prints_discarded
from vecladder.measure.threads import limited_threads, with_free_cores
from vecladder.profiling.explanation import Explanation
from vecladder.profiling.njit import with_njit
from vecladder.profiling.plan import explain_ladder
from vecladder.settings import Settings, checked_seed, checked_sizes
from vecladder.worker.bench import Bench

__all__ = ["Explanation", "explain"]


def explain(
    functions: Function | Iterable[Function] | Mapping[str, Function],
    setup: Function | None = None,
    size: int | None = None,
    *,
    args: tuple[Any, ...] | None = None,
    kwargs: Mapping[str, Any] | None = None,
    prepare: Mapping[str, Function] | None = None,
    seed: int = 0,
) -> Explanation:
    """Show where each function spends its time, why, and what `numba.njit` does for a loop.

    Args:
        functions: One, a list, or a dict of named ones. The others are checked against the first.
        setup: `setup(n, rng)` returns the arguments at size n, as a tuple.
        size: The n to use. By default, for each function the largest that takes under 0.1 s.
        args: In place of `setup`: arguments that you already have. Each call gets a copy.
        kwargs: Keyword arguments, likewise.
        prepare: `{function's name: f}`. `f` turns the arguments into that function's, untimed.
        seed: The seed of `rng`.
    """
    several = [functions] if callable(functions) else functions
    ladder = ladder_of(several, setup, args=args, kwargs=kwargs, prepare=prepare, fewest_rungs=1)
    if ladder.single_input and size is not None:
        raise UsageError("args and kwargs are one input, which has no size: give setup for that")
    sizes = None if size is None else checked_sizes([size], "size")
    settings, why_fewer = with_free_cores(Settings(sizes, checked_seed(seed), timeout=math.inf))
    with prints_discarded(), limited_threads(settings.threads) as limit:
        bench = Bench(with_njit(ladder), settings, limit.renew)
        explanation = explain_ladder(bench, settings, lambda step: None)
    explanation.timing.notes += [why_fewer] if why_fewer else []
    return explanation
