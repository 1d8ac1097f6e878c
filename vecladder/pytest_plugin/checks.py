"""Verdicts for pytest's items. The checker is imported only when one of them runs."""

import os
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from vecladder.errors import UsageError
from vecladder.load.ladder import Ladder
from vecladder.results.model import LadderResult, RungResult
from vecladder.settings import Settings


def check_in_full(file: Path, pythonpath: list[Path]) -> list[LadderResult]:
    """What `vecladder check` finds, in a process that may crash or hang without pytest."""
    from vecladder.measure.environment import new_results
    from vecladder.plan.suite import run_suite

    settings = Settings(timing=False)
    results = new_results(settings, file.resolve().parent)
    paths = [*map(str, pythonpath), os.environ.get("PYTHONPATH", "")]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", os.pathsep.join(filter(None, paths)))
        run_suite([file], settings, results, _SilentListener())
    return results.ladders


def check_briefly(file: Path, ladder: Ladder) -> LadderResult:
    """A quick check before timing. It runs in this process, so that nothing is compiled twice."""
    from vecladder.plan.check_and_time import check_and_time
    from vecladder.plan.repeat import repeat_command
    from vecladder.settings import INPUT_KINDS
    from vecladder.worker.bench import Bench

    settings = Settings(timing=False, quick=True, params=ladder.params)
    ladder = replace(ladder, check=replace(ladder.check, also=(), never=INPUT_KINDS))
    repeat = partial(repeat_command, file, settings)
    try:
        return check_and_time([Bench(ladder, settings)], ladder.outline(), settings, repeat)
    except UsageError as error:
        return LadderResult(ladder.name, problem=str(error))


def require_agreement(result: LadderResult, name: str) -> RungResult:
    if result.problem:
        pytest.fail(result.problem, pytrace=False)
    if not (rung := next((rung for rung in result.rungs if rung.name == name), None)):
        pytest.skip(f"{name} is a helper, not a rung")
    if rung.verdict != "agree":
        why = [*rung.failure.lines(), rung.failure.traceback] if rung.failure else [rung.stopped]
        pytest.fail(f"{rung.verdict}: " + "\n".join(why).rstrip(), pytrace=False)
    return rung


def warn_of_differences(rung: RungResult, file: Path) -> None:
    if lines := rung.difference_lines():
        from vecladder.api import DiffersWarning

        warnings.warn_explicit(f"{rung.name} " + "\n".join(lines), DiffersWarning, str(file), 1)


class _SilentListener:
    def step(self, ladder: str, step: str) -> None: ...
    def finished(self, ladder: LadderResult) -> None: ...
