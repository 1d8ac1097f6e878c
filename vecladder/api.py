"""The ways in from Python. They run in the caller's process, so any function will do."""

import io
import math
import numbers
import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vecladder.errors import UsageError
from vecladder.load.ladder import Function, ladder_of
from vecladder.measure.environment import new_results
from vecladder.measure.threads import with_free_cores
from vecladder.plan.check_and_time import check_and_time
from vecladder.results.model import Failure, LadderResult, Results, Verdict
from vecladder.settings import Settings, checked_sizes, checked_tolerance
from vecladder.worker.bench import Bench

if TYPE_CHECKING:
    import pandas as pd

Functions = Iterable[Function] | Mapping[str, Function]


class Comparison:
    """What `compare` found. It prints as a table, and shows its chart in Jupyter."""

    def __init__(self, results: Results) -> None:
        self.results = results

    @property
    def verdicts(self) -> dict[str, Verdict]:
        return {rung.name: rung.verdict for rung in self.results.ladders[0].rungs}

    def to_dataframe(self) -> "pd.DataFrame":
        """One row for each rung and size, with the columns of `results.csv`."""
        import pandas as pd

        from vecladder.results.table import COLUMNS, rows

        return pd.DataFrame(rows(self.results), columns=list(COLUMNS))

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the report and the results into `folder`. Returns the path of `index.html`."""
        from vecladder.output.reports import RunFolder

        with RunFolder(Path(folder)) as out:
            return out.finish(self.results)

    def __repr__(self) -> str:
        return _as_text(self.results.ladders[0])

    def _repr_html_(self) -> str:
        from vecladder.report import notebook_html

        return notebook_html(self.results)


def compare(
    functions: Functions,
    setup: Function,
    sizes: Iterable[int] | None = None,
    *,
    name: str | None = None,
    seed: int = 0,
    rtol: float | None = None,
    atol: float | None = None,
    budget: float = Settings.budget,
    threads: int | None = None,
) -> Comparison:
    """Check each function against the first, then time those that agree.

    `setup(n, rng)` returns the arguments at size n. `budget` is the seconds of sampling.
    Ctrl-C during the timing returns the sizes that were finished.
    """
    if not budget > 0 or (threads is not None and threads < 1):
        raise UsageError("budget and threads must be above 0")
    ladder = ladder_of(functions, setup, name)
    settings = _settings(sizes, seed, rtol, atol, budget=budget)
    # Nothing can stop a call in this process, so there is no timeout to stay clear of.
    settings, why_fewer = with_free_cores(replace(settings, timeout=math.inf, threads=threads))
    if why_fewer:
        ladder.notes.append(f"{why_fewer}; threads= overrides this")
    # A print in a function that is called thousands of times would flood the notebook.
    with (
        _threads(settings.threads) as count,
        Path(os.devnull).open("w") as sink,
        redirect_stdout(sink),
    ):
        results = new_results(replace(settings, threads=count), Path.cwd())
        bench, keep = Bench(ladder, settings), results.ladders.append
        try:
            check_and_time(
                [bench], ladder.outline(), settings, results.environment, _repeat_call, keep
            )
        except KeyboardInterrupt:
            if not results.ladders:
                raise
            results.complete = False
            results.ladders[0].notes.append("warning: interrupted, so some sizes are missing")
    return Comparison(results)


def assert_agree(
    functions: Functions,
    setup: Function,
    sizes: Iterable[int] | None = None,
    *,
    seed: int = 0,
    rtol: float | None = None,
    atol: float | None = None,
) -> None:
    """Raise `AssertionError`, with the explanation, unless every function agrees with the first.

    An inconclusive check fails too. With `sizes`, only those are tried.
    """
    __tracebackhide__ = True  # pytest then points at the caller's line
    ladder = ladder_of(functions, setup)
    # The sizes that a test names are run, however long they take.
    settings = _settings(sizes, seed, rtol, atol, timing=False, budget=math.inf, timeout=math.inf)
    result = check_and_time(
        [Bench(ladder, settings)], ladder.outline(), settings, None, _repeat_call
    )
    if any(rung.verdict != "agree" for rung in result.rungs):
        raise AssertionError(_as_text(result))
    for n, why in result.skipped_sizes.items() if settings.sizes else ():
        warnings.warn(f"n={n} was not checked: {why}", stacklevel=2)


def _settings(
    sizes: Iterable[int] | None, seed: int, rtol: float | None, atol: float | None, **others: Any
) -> Settings:
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise UsageError(f"seed must be a whole number, 0 or more, not {seed!r}")
    chosen = None if sizes is None else checked_sizes(sizes, "sizes")
    return Settings(chosen, int(seed), checked_tolerance(rtol, atol), **others)


def _repeat_call(failure: Failure) -> str:
    return f"vecladder.assert_agree(functions, setup, sizes=[{failure.n}], seed={failure.seed})"


@contextmanager
def _threads(wanted: int | None) -> Iterator[int]:
    """Hold BLAS and Numba to `wanted` threads for a while. Yields the number in force."""
    from threadpoolctl import threadpool_info, threadpool_limits

    with ExitStack() as restore:
        if wanted and (numba := sys.modules.get("numba")):
            restore.callback(numba.set_num_threads, numba.get_num_threads())
            numba.set_num_threads(min(wanted, numba.config.NUMBA_NUM_THREADS))
        restore.enter_context(threadpool_limits(wanted))
        yield wanted or max((pool["num_threads"] for pool in threadpool_info()), default=1)


def _as_text(ladder: LadderResult) -> str:
    from rich.console import Console

    from vecladder.terminal import print_ladder

    text = io.StringIO()
    print_ladder(Console(file=text, width=120, color_system=None, force_jupyter=False), ladder)
    return "\n".join(line.rstrip() for line in text.getvalue().rstrip().splitlines())
