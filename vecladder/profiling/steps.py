"""The steps of `explain` that run the user's code."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from vecladder.containers import arrays_in
from vecladder.measure.calls import observed_call
from vecladder.profiling.causes import Observations, Slowdown, findings
from vecladder.profiling.expressions import array_info, watch_expressions
from vecladder.profiling.lines import line_shares
from vecladder.profiling.loops import loops_in
from vecladder.profiling.python_calls import watch_calls
from vecladder.profiling.sources import code_of, sources
from vecladder.results.model import LineShare, Source
from vecladder.worker.bench import Bench

_TIMES_SMALLER = 4


class Profile(NamedTuple):
    code: list[Source]
    shares: list[LineShare]
    findings: list[Slowdown]


def seconds_at(bench: Bench, name: str, n: int, seed: int) -> tuple[float, float]:
    """The seconds of one call without its compiling, and those of the compiling."""
    with bench.attributing_errors():
        arguments = bench.argument_maker(name, bench.inputs(n, bench.settings.seed + seed).fresh)()
        call = observed_call(bench.ladder.rungs[name].call, arguments)
        return max(1e-9, call.seconds - call.compile_seconds), call.compile_seconds


def profile(bench: Bench, name: str, n: int, seconds: float) -> Profile:
    """Each kind of evidence has a call of its own, so that no watcher disturbs another."""
    ladder, rung = bench.ladder, bench.ladder.rungs[name]
    code = code_of(ladder, name)
    if code and code[0].compiled:
        return Profile(sources(code), [], [])
    with bench.attributing_errors(), np.errstate(all="ignore"):
        inputs = bench.inputs(n)
        make = bench.argument_maker(name, inputs.fresh)
        shares = line_shares(rung.call, make, code) if code else []
        watched = watch_expressions(rung.call, make(), code)
        calls = watch_calls(rung.call, make(), code)
        smaller = None
        if not ladder.single_input and (smaller_n := n // _TIMES_SMALLER):
            with suppress(Exception):  # nobody has said that this size is allowed
                arguments = bench.argument_maker(name, bench.inputs(smaller_n).fresh)()
                smaller = smaller_n, watch_calls(rung.call, arguments, code)
        arrays = arrays_in(rung.prepared(inputs.original))
    seen = Observations(
        n=None if ladder.single_input else n,
        seconds=seconds,
        arguments=list(filter(None, map(array_info, arrays))),
        argument_bytes=sum(array.nbytes for array in arrays),
        shares=shares,
        loops=list(loops_in(sources(code), shares)),
        values=watched,
        calls=calls,
        smaller=smaller,
    )
    return Profile(sources(code), shares, findings(seen))
