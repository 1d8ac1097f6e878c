"""What a report shows beside the timings: each rung's code, and its lines' shares."""

from contextlib import suppress

import numpy as np

from vecladder.errors import RungFailed
from vecladder.profiling.lines import line_shares
from vecladder.profiling.sources import code_of, sources
from vecladder.results.model import LadderResult, LineShare, RungResult, Source
from vecladder.worker.bench import Bench, Runner

# The profiler slows a Python loop up to tenfold.
_SHORT_CALL, _LONGEST_CALL = 0.01, 0.1
_SEED_OF_AN_UNCACHED_INPUT = 1_000_003


def add_code(runner: Runner, result: LadderResult) -> None:
    with suppress(RungFailed):
        for rung in result.rungs:
            rung.code = runner.run(_code, rung.name)


def add_line_shares(runner: Runner, result: LadderResult) -> None:
    """After the timing, for the rungs that were timed."""
    sizes = {rung.name: _cheap_size(rung, result) for rung in result.rungs if rung.points}
    for n in sorted(set(filter(None, sizes.values()))):
        with suppress(RungFailed):  # the verdicts and the times stand without a profile
            found = runner.run(_shares, n, [name for name in sizes if sizes[name] == n])
            for rung in result.rungs:
                if found.get(rung.name):
                    rung.line_shares, rung.profiled_at = found[rung.name], n


def _cheap_size(rung: RungResult, result: LadderResult) -> int | None:
    """The largest timed size at which a call is short, or else a checked one that is not long."""
    if short := [point.n for point in rung.points if point.seconds.value <= _SHORT_CALL]:
        return max(short)
    first = rung.points[0]
    bearable = first.n * min(1, _LONGEST_CALL / first.seconds.value)
    return max((n for n in result.checked_sizes if n <= bearable), default=None)


def _code(bench: Bench, name: str) -> list[Source]:
    return sources(code_of(bench.ladder, name))


def _shares(bench: Bench, n: int, names: list[str]) -> dict[str, list[LineShare]]:
    inputs, found = None, {}
    with bench.attributing_errors(), np.errstate(all="ignore"):
        for name in names:
            code, rung = code_of(bench.ladder, name), bench.ladder.rungs[name]
            if code and not code[0].compiled:
                inputs = inputs or bench.inputs(n, bench.settings.seed + _SEED_OF_AN_UNCACHED_INPUT)
                found[name] = line_shares(rung.call, bench.argument_maker(name, inputs.fresh), code)
    return found
