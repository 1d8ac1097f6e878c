"""The ways in from Python. They run in the caller's process, so any function will do."""

import math
import numbers
import os
import warnings
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vecladder.errors import UsageError
from vecladder.load.constants import check_options, checked_grid
from vecladder.load.functions import ladder_of
from vecladder.load.ladder import Function, Ladder
from vecladder.measure.calls import prints_discarded
from vecladder.measure.environment import new_results
from vecladder.measure.threads import limited_threads, with_free_cores
from vecladder.plan.check_and_time import check_and_time
from vecladder.plan.grid import carry_compilation, combinations
from vecladder.results.model import Failure, LadderResult, Results, Verdict
from vecladder.settings import INPUT_KINDS, Settings, checked_seed, checked_sizes, checked_tolerance
from vecladder.worker.bench import Bench
from vecladder.worker.pickled import worker_for

if TYPE_CHECKING:
    import pandas as pd

Functions = Iterable[Function] | Mapping[str, Function]
_WORST_FIRST: tuple[Verdict, ...] = ("error", "disagree", "inconclusive", "agree")


class DiffersWarning(UserWarning):
    """A function agrees on the inputs given, but differs on a varied one."""


class Comparison:
    """What `compare` found. It prints as a table, and shows its chart in Jupyter."""

    def __init__(self, results: Results) -> None:
        self.results = results

    @property
    def verdicts(self) -> dict[str, Verdict]:
        """Over a grid, each function's worst."""
        rungs = [rung for ladder in self.results.ladders for rung in ladder.rungs]
        return {
            name: min((r.verdict for r in rungs if r.name == name), key=_WORST_FIRST.index)
            for name in dict.fromkeys(rung.name for rung in rungs)
        }

    @property
    def differs_on(self) -> dict[str, list[str]]:
        """For each function, the kinds of varied input on which it differs from the first."""
        rungs = [rung for ladder in self.results.ladders for rung in ladder.rungs]
        found = {(rung.name, each.kind) for rung in rungs for each in rung.differs_on}
        return {name: [k for k in INPUT_KINDS if (name, k) in found] for name in self.verdicts}

    def to_dataframe(self) -> "pd.DataFrame":
        """One row for each rung and size, with the columns of `results.csv`."""
        import pandas as pd

        from vecladder.results.table import rows

        return pd.DataFrame(rows(self.results))

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the report and the results into `folder`. Returns the path of `index.html`."""
        from vecladder.output.reports import RunFolder

        with RunFolder(Path(folder)) as out:
            return out.finish(self.results)

    def __repr__(self) -> str:
        return _as_text(self.results.ladders)

    def _repr_html_(self) -> str:
        from vecladder.report.files import notebook_html

        return notebook_html(self.results)


def compare(
    functions: Functions,
    setup: Function | None = None,
    sizes: Iterable[int] | None = None,
    *,
    name: str | None = None,
    budget: float = Settings.budget,
    threads: int | Iterable[int] | None = None,
    only_these_sizes: bool = False,
    args: tuple[Any, ...] | None = None,
    kwargs: Mapping[str, Any] | None = None,
    params: Mapping[str, Iterable[Any]] | None = None,
    prepare: Mapping[str, Function] | None = None,
    seed: int = 0,
    rtol: float | None = None,
    atol: float | None = None,
    strict: bool = False,
    check_also: Iterable[str] = (),
    check_never: Iterable[str] = (),
    check_canonical: Function | None = None,
    check_random: bool = False,
) -> Comparison:
    """Check each function against the first, then time those that agree.

    Ctrl-C during the timing returns the sizes that were finished.

    Args:
        functions: A list, or a dict of named ones. The first is the reference.
        setup: `setup(n, rng)` returns the arguments at size n, as a tuple.
        sizes: The sizes to time. By default 10 to 100,000, as far as calls stay under a second.
        name: The title of the result. By default the reference's name.
        budget: Seconds of sampling.
        threads: For BLAS, Numba and the like; several counts are each timed. By default the free
            cores.
        only_these_sizes: Check at `sizes` alone, and not also at small and odd ones.
        args: In place of `setup`: arguments that you already have. Each call gets a copy.
        kwargs: Keyword arguments, likewise.
        params: `{keyword: values}` for `setup`. Every combination is checked and timed.
        prepare: `{function's name: f}`. `f` turns the arguments into that function's, untimed.
        seed: The first seed of `rng`.
        rtol: With `atol`, replaces the rule of agreement for floats by
            |got - expected| <= atol + rtol·|expected|.
        atol: See `rtol`.
        strict: A difference on any kind of varied input is a disagreement.
        check_also: The kinds for which it is, such as `("ties", "nan")`.
        check_never: The kinds not to try.
        check_canonical: `f(result, *arguments)` gives results that are equally right one form.
        check_random: Compare distributions, for functions that draw random numbers.
    """
    counts = [] if threads is None else [*threads] if isinstance(threads, Iterable) else [threads]
    if not budget > 0 or not all(isinstance(n, numbers.Integral) and n > 0 for n in counts):
        raise UsageError("budget must be above 0, and threads whole numbers above 0")
    if only_these_sizes and sizes is None and setup:
        raise UsageError("only_these_sizes needs sizes")
    ladder = ladder_of(functions, setup, name, args=args, kwargs=kwargs, prepare=prepare)
    _add_options(ladder, params, check_also, check_never, check_canonical, check_random)
    settings = replace(
        _settings(ladder, sizes, seed, rtol, atol, strict),
        budget=budget,
        only_these_sizes=only_these_sizes,
        threads=next(iter(counts), None),
    )
    settings, why_fewer = with_free_cores(settings)
    if why_fewer:
        ladder.notes.append(f"{why_fewer}; threads= overrides this")
    with limited_threads(settings.threads) as limit:
        results = new_results(replace(settings, threads=limit.count), Path.cwd())
    with prints_discarded():
        try:
            _run(ladder, settings, results.ladders, counts)
        except KeyboardInterrupt:
            if not results.ladders:
                raise
            results.complete = False
            results.ladders[-1].notes.append("warning: interrupted, so some sizes are missing")
    return Comparison(results)


def assert_agree(
    functions: Functions,
    setup: Function | None = None,
    sizes: Iterable[int] | None = None,
    *,
    args: tuple[Any, ...] | None = None,
    kwargs: Mapping[str, Any] | None = None,
    params: Mapping[str, Iterable[Any]] | None = None,
    prepare: Mapping[str, Function] | None = None,
    seed: int = 0,
    rtol: float | None = None,
    atol: float | None = None,
    strict: bool = False,
    check_also: Iterable[str] = (),
    check_never: Iterable[str] = (),
    check_canonical: Function | None = None,
    check_random: bool = False,
) -> None:
    """Raise `AssertionError`, with the explanation, unless every function agrees with the first.

    An inconclusive check fails too. A difference on a varied input gives a `DiffersWarning`. With
    `sizes`, only those are tried. The other parameters are those of `compare`.
    """
    __tracebackhide__ = True  # pytest then points at the caller's line
    ladder = ladder_of(functions, setup, args=args, kwargs=kwargs, prepare=prepare)
    _add_options(ladder, params, check_also, check_never, check_canonical, check_random)
    # The sizes that a test names are run, however long they take.
    settings = _settings(ladder, sizes, seed, rtol, atol, strict)
    results: list[LadderResult] = []
    _run(ladder, replace(settings, timing=False, budget=math.inf), results)
    if failed := [r for r in results if any(rung.verdict != "agree" for rung in r.rungs)]:
        raise AssertionError(_as_text(failed))
    for result in results:
        for n, why in result.skipped_sizes.items() if settings.sizes else ():
            warnings.warn(f"n={n} was not checked: {why}", stacklevel=2)
        for rung in result.rungs:
            if lines := rung.difference_lines():
                warnings.warn(f"{rung.name} " + "\n".join(lines), DiffersWarning, stacklevel=2)


def _add_options(ladder: Ladder, params: Any, *check: Any) -> None:
    ladder.check = check_options(*check)
    if params is not None:
        ladder.grid = checked_grid(params, ladder.setup)
        if not ladder.grid:
            raise UsageError("params must be a dict from keywords of setup to lists of values")


def _settings(
    ladder: Ladder, sizes: Iterable[int] | None, seed: int, rtol: Any, atol: Any, strict: bool
) -> Settings:
    if ladder.single_input and sizes is not None:
        raise UsageError("args and kwargs are one input, which has no sizes: give setup for those")
    chosen = None if sizes is None else checked_sizes(sizes, "sizes")
    # Nothing can stop a call in this process, so there is no timeout to stay clear of.
    return Settings(
        chosen, checked_seed(seed), checked_tolerance(rtol, atol), strict=strict, timeout=math.inf
    )


def _run(
    ladder: Ladder, settings: Settings, results: list[LadderResult], threads: Iterable[int] = ()
) -> None:
    def keep(result: LadderResult) -> None:
        carry_compilation(results, result)
        results.append(result)

    for each in combinations(ladder.grid, settings, [*map(int, threads)]):
        bound = ladder.with_params(each.params)
        outline = bound.outline()
        outline.result.params = dict(each.params)
        with ExitStack() as stack:
            isolated = stack.enter_context(worker_for(bound, each)) if bound.check.varies else None
            limit = stack.enter_context(limited_threads(each.threads))
            repeat = partial(_repeat_call, bound)
            bench = Bench(bound, each, limit.renew)
            result = check_and_time([bench], outline, each, repeat, keep, isolated=isolated)
            result.notes += limit.notes() if each.timing else []


def _repeat_call(ladder: Ladder, failure: Failure) -> str:
    params = f", params={ {key: [value] for key, value in ladder.params.items()} }"
    given = f"sizes=[{failure.n}], seed={failure.seed}{params * bool(ladder.params)}"
    return "" if ladder.single_input else f"vecladder.assert_agree(functions, setup, {given})"


def _as_text(ladders: list[LadderResult]) -> str:
    from vecladder.terminal import as_text

    return as_text(ladders)
