"""One ladder from start to end: check first, then time what agrees."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from vecladder.errors import UsageError
from vecladder.load.ladder import Outline
from vecladder.plan.checking import Checking
from vecladder.plan.timing import Timing
from vecladder.results.model import Environment, Failure, LadderResult
from vecladder.settings import Settings
from vecladder.worker.bench import Runner

_SIZES_A_HELPER_MAY_MATCH = 4


def check_and_time(
    runners: Sequence[Runner],
    outline: Outline,
    settings: Settings,
    environment: Environment | None,
    repeat: Callable[[Failure], str],
    on_checked: Callable[[LadderResult], None] = lambda result: None,
    on_step: Callable[[str], None] = lambda step: None,
) -> LadderResult:
    """`on_checked` gets the result once it has its verdicts; it then fills with timings."""
    result, checking = _checked(runners[0], outline, settings, on_step)
    result.tolerance = settings.tolerance or result.tolerance
    _add_repeat_commands(result, repeat)
    on_checked(result)
    if settings.timing and environment:
        Timing(runners, result, settings, environment).run(checking, on_step)
        _add_repeat_commands(result, repeat)
    return result


def _checked(
    runner: Runner, outline: Outline, settings: Settings, on_step: Callable[[str], None]
) -> tuple[LadderResult, Checking]:
    """A function that rungs call is itself a rung if it agrees with them, else their helper."""

    def check(without: Sequence[str]) -> tuple[LadderResult, Checking]:
        result = copy.deepcopy(outline.result)
        result.rungs = [rung for rung in result.rungs if rung.name not in without]
        checking = Checking(runner, replace(outline, result=result), settings, on_step)
        checking.run()
        return result, checking

    first, checking = check(without=())
    odd = _odd_ones_out(first, outline.maybe_helpers)
    if not odd:
        return first, checking
    others = [rung.name for rung in first.rungs if rung.name not in odd]
    if odd == [first.rungs[0].name] and len(others) > 1:
        result, checking = check(without=odd)
        if all(rung.verdict == "agree" for rung in result.rungs):
            result.notes.append(f"{odd[0]} is not a rung: the rungs call it")
            earlier = {rung.name: rung for rung in first.rungs}
            for rung in result.rungs:  # by the second check, all was compiled
                before = earlier[rung.name]
                rung.first_call = before.first_call or rung.first_call
                rung.first_call_seconds = before.first_call_seconds or rung.first_call_seconds
                rung.compile_seconds += before.compile_seconds
            return result, checking
    likely = [name for name in others if name not in outline.maybe_helpers]
    raise UsageError(
        f"cannot tell whether {' and '.join(odd)} is a rung or a helper: other functions call it, "
        f"and its result differs. Name the rungs, the reference first, as in "
        f"__all__ = {likely if len(likely) > 1 else others}"
    )


def _odd_ones_out(result: LadderResult, maybe_helpers: list[str]) -> list[str]:
    """A helper computes something else from the start; a wrong rung is mostly right at first."""
    early = max(result.checked_sizes[:_SIZES_A_HELPER_MAY_MATCH], default=math.inf)
    reference, *rewrites = result.rungs
    apart = [r.name for r in result.rungs if r.failure and (r.failure.n or math.inf) <= early]
    alone = reference.name in apart or all(rung.name in apart for rung in rewrites)
    if alone and reference.name in maybe_helpers:
        return [reference.name]
    return [name for name in apart if name in maybe_helpers]


def _add_repeat_commands(result: LadderResult, repeat: Callable[[Failure], str]) -> None:
    for rung in result.rungs:
        if rung.failure and rung.failure.n:
            rung.failure.repeat = repeat(rung.failure)
