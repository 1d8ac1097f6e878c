"""`explain` from start to end: find sizes, profile each rung, try Numba, then check and time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from vecladder.errors import RungFailed
from vecladder.load.ladder import Outline
from vecladder.plan.check_and_time import check_and_time
from vecladder.profiling import steps
from vecladder.profiling.explanation import Explanation, RungExplanation
from vecladder.profiling.njit import compile_copy, njit_name
from vecladder.results.model import LadderResult, RungResult
from vecladder.settings import INPUT_KINDS, ONCE_ONLY_SECONDS, Settings
from vecladder.worker.bench import Bench, Runner

_SIZES = (10, 30, 100, 300, 1_000, 3_000, 10_000, 30_000, 100_000)
_LONGEST_CALL = 0.1
_CALLS_AT_A_SIZE = 3
_MOST_COMPILED = 3
_BUDGET = 0.7


@dataclass(frozen=True)
class _SizeChoice:
    """The size at which a rung is profiled, and what a call takes there."""

    n: int
    seconds: float
    compile_seconds: float


def explain_ladder(
    runner: Runner, settings: Settings, on_step: Callable[[str], None]
) -> Explanation:
    """`runner` must hold a ladder from `with_njit`."""
    outline = runner.run(Bench.outline)
    everyone = {rung.name: rung for rung in outline.result.rungs}
    copies = {njit_name(name) for name in everyone}
    explained = [RungExplanation(name) for name in everyone if name not in copies]
    sizes, choices = settings.sizes or outline.sizes or _SIZES, {}
    for each in explained:
        on_step(f"profiling {each.name}")
        try:
            allowed = [n for n in sizes if n <= outline.max_size.get(each.name, n)] or sizes[:1]
            choices[each.name] = choice = _largest_short_call(runner, each.name, allowed)
            each.n = None if outline.result.single_input else choice.n
            profile = runner.run(steps.profile, each.name, choice.n, choice.seconds)
            each.code, each.line_shares, each.findings = profile
        except RungFailed as failed:
            each.problem = f"{'it' if failed.name == each.name else failed.name} {failed.summary}"
    n = min((choice.n for choice in choices.values()), default=sizes[0])
    compiling = {name: choice.compile_seconds for name, choice in choices.items()}
    loops = [e for e in explained if any(finding.kind == "loop" for finding in e.findings)]
    for each in [each for each in loops if njit_name(each.name) in everyone][:_MOST_COMPILED]:
        on_step(f"compiling {each.name}")
        try:
            compiled = runner.run(compile_copy, each.name, n)
        except RungFailed as failed:
            compiled = f"With numba.njit it {failed.summary}."
        if isinstance(compiled, str):
            each.refusal = compiled
        else:
            compiling[njit_name(each.name)] = compiled
    names = [name for e in explained for name in (e.name, njit_name(e.name))]
    rungs = [everyone[name] for name in names if name not in copies or name in compiling]
    for rung in (rung for rung in rungs if compiling.get(rung.name)):
        rung.first_call, rung.compile_seconds = "compiled", compiling[rung.name]
    result = _checked_and_timed(runner, outline, rungs, n, settings, on_step)
    # The compiled copy of a wrong rung would only repeat its fault.
    wrong = {njit_name(rung.name) for rung in result.rungs if rung.verdict != "agree"}
    result.rungs = [rung for rung in result.rungs if rung.name not in wrong]
    return Explanation({each.name: each for each in explained}, result)


def _largest_short_call(runner: Runner, name: str, sizes: Sequence[int]) -> _SizeChoice:
    """Large enough that the work outweighs the overhead, and short enough to be watched."""
    choice, failures, compiling = None, [], 0.0
    for n, next_size in zip(sizes, [*sizes[1:], math.inf], strict=True):
        seconds = math.inf
        try:
            # A first call may import, and any call may be paused, so the best of a few counts.
            for seed in range(1, _CALLS_AT_A_SIZE + 1):
                took, compiled = runner.run(steps.seconds_at, name, n, seed)
                seconds, compiling = min(seconds, took), max(compiling, compiled)
                power = math.log(seconds / choice.seconds, n / choice.n) if choice else 2
                next_is_short = seconds * (next_size / n) ** min(3, max(1, power)) <= _LONGEST_CALL
                too_long_to_repeat = _LONGEST_CALL if choice or seed > 1 else ONCE_ONLY_SECONDS
                if next_is_short or seconds > too_long_to_repeat:
                    break
        except RungFailed as failed:
            failures.append(failed)
            if choice or not failed.summary.startswith("raised"):
                break
            continue  # it may need a larger input
        choice = _SizeChoice(n, seconds, compiling)
        if not next_is_short:
            break
    if not choice:
        raise failures[0]
    return choice


def _checked_and_timed(
    runner: Runner,
    outline: Outline,
    rungs: list[RungResult],
    n: int,
    settings: Settings,
    on_step: Callable[[str], None],
) -> LadderResult:
    """At the one size. Other sizes and varied inputs would have Numba compile again and again."""
    outline.result.rungs = rungs
    outline.check = replace(outline.check, also=(), never=INPUT_KINDS)
    outline.maybe_helpers = []
    if not outline.result.single_input:
        outline.result.notes.append("one size only: `run` and `compare` check and time many")
    settings = replace(settings, sizes=(n,), only_these_sizes=True, quick=True, budget=_BUDGET)
    return check_and_time([runner], outline, settings, on_step=on_step)
