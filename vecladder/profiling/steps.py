"""The steps of `explain` that run the user's code."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from vecladder.containers import arrays_in
from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Arguments
from vecladder.measure.calls import SETUP, observed_call
from vecladder.profiling.calls import watch_calls
from vecladder.profiling.causes import Observations, Slowdown, findings
from vecladder.profiling.lines import line_shares
from vecladder.profiling.loops import loops_in
from vecladder.profiling.sources import code_of, sources
from vecladder.profiling.values import described, watch_values
from vecladder.results.model import LineShare, Source
from vecladder.worker.bench import Bench


class Profile(NamedTuple):
    code: list[Source]
    shares: list[LineShare]
    findings: list[Slowdown]


def seconds_at(bench: Bench, name: str, n: int, seed: int) -> tuple[float, float]:
    """(of a call less its compiling, of the compiling)."""
    with bench.attributing_errors():
        arguments = _arguments(bench, name, _inputs(bench, n, seed))
        call = observed_call(bench.ladder.rungs[name].call, arguments)
        return max(1e-9, call.seconds - call.compile_seconds), call.compile_seconds


def profile(bench: Bench, name: str, n: int, seconds: float) -> Profile:
    """A call for each kind of evidence, so that no watcher disturbs another."""
    ladder, rung = bench.ladder, bench.ladder.rungs[name]
    code = code_of(ladder, name)
    if code and code[0].compiled:
        return Profile(sources(code), [], [])
    with bench.attributing_errors(), np.errstate(all="ignore"):
        inputs = _inputs(bench, n)
        bench.announce(name)
        shares = line_shares(rung, inputs, code) if code else []
        values = watch_values(rung.call, _arguments(bench, name, inputs), code)
        calls = watch_calls(rung.call, _arguments(bench, name, inputs), code)
        smaller = None
        if not ladder.single_input and n > 3:
            with suppress(Exception):  # no one has said that this size is allowed
                arguments = _arguments(bench, name, _inputs(bench, n // 4))
                smaller = n // 4, watch_calls(rung.call, arguments, code)
        arrays = arrays_in(rung.prepared(inputs.original))
    seen = Observations(
        None if ladder.single_input else n,
        seconds,
        list(filter(None, map(described, arrays))),
        sum(array.nbytes for array in arrays),
        shares,
        list(loops_in(sources(code), shares)),
        values,
        calls,
        smaller,
    )
    return Profile(sources(code), shares, findings(seen))


def _inputs(bench: Bench, n: int, seed: int = 0) -> Inputs:
    bench.announce(SETUP)
    return Inputs(bench.ladder.setup, n, bench.settings.seed + seed)


def _arguments(bench: Bench, name: str, inputs: Inputs) -> Arguments:
    arguments = inputs.fresh()
    bench.announce(name)
    return bench.ladder.rungs[name].prepared(arguments)
