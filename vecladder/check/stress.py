"""Faults that depend on what ran before a call, or beside it."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from typing import Any

import numpy as np
import psutil

from vecladder.check.agreement import judge
from vecladder.check.attempt import Attempt, Case, RungRaised
from vecladder.check.failures import describe_failure
from vecladder.check.memory_faults import KeptResult
from vecladder.check.outputs import argument_tree, digest, result_tree
from vecladder.check.remarks import output_arrays
from vecladder.check.trial import Outcome, Trials, failure_from
from vecladder.containers import computed, map_arrays
from vecladder.load.call_graph import call_graph
from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Arguments, Rung
from vecladder.measure.threads import several_numba_threads
from vecladder.results.model import Failure

_FEWEST_BURSTS, _MOST_BURSTS = 3, 200
_BURST = 64
_PATIENCE = 8
_BYTES_OF_A_BURST = 64_000_000
_REUSED = "its result lives in memory that its next call overwrites"


def after_other_calls(trials: Trials, n: int, seed: int, names: list[str]) -> dict[str, Outcome]:
    """Each rung right after the standard has worked on other data, and then on that data itself."""
    outcomes = {name: Outcome() for name in names}
    first, *others = (trials.ladder.rungs[name] for name in names)
    with suppress(RungRaised), trials.case(n, seed) as case:
        decoy = _other_data(case)
        reference = Attempt(first, case)
        if reference_reuses := reference.cheap and _keeps(first, case, decoy).overwritten:
            outcomes[first.name].note = _REUSED
        for rung in others:
            outcome = outcomes[rung.name]
            if call_graph(rung.call).has_state and not trials.ladder.check.random:
                with suppress(RungRaised):
                    Attempt(first, decoy)
                _hold(reference, rung, outcome, "a result that another call left behind: it is "
                      "right only just after the reference has run on the same input")  # fmt: skip
            kept = _keeps(rung, case, decoy)
            if kept.overwritten and not reference_reuses and not outcome.failure:
                outcome.blame(Failure(_REUSED, cause="a buffer that is reused; return a new array"))
            elif kept.is_a_view and not reference.changed:
                outcome.note = "its result is a view of its input, and changes with it"
    return outcomes


def with_threads(trials: Trials, n: int, seed: int, names: list[str], seconds: float) -> Outcome:
    """Calls back to back, so that the threads stay awake and overlap."""
    first, rung = (trials.ladder.rungs[name] for name in names)
    outcome = Outcome()
    with suppress(RungRaised), trials.case(n, seed) as case:
        reference = Attempt(first, case)
        with several_numba_threads():
            started = Attempt(rung, case)
            # Threads that a rung starts itself would inherit the caller's one core.
            with _on_separate_cores() if call_graph(rung.call).compiled else nullcontext():
                for attempt in _distinct_results(started, seconds):
                    if not (finding := judge(reference, attempt)).agrees:
                        outcome.blame(describe_failure(finding, reference, attempt))
                        break
    return outcome


@contextmanager
def _on_separate_cores() -> Iterator[None]:
    """Beside a busy core, Linux may keep all our threads on the free one, where they take turns."""
    with ExitStack() as undo:
        if hasattr(os, "sched_setaffinity") and len(cores := os.sched_getaffinity(0)) > 1:
            own = {min(cores)}
            for thread in psutil.Process().threads():
                with suppress(OSError):  # it has just ended
                    undo.callback(_set_cores, thread.id, os.sched_getaffinity(thread.id))
                    is_caller = thread.id == threading.get_native_id()
                    os.sched_setaffinity(thread.id, own if is_caller else cores - own)
        yield


def _set_cores(thread: int, cores: set[int]) -> None:
    with suppress(OSError):
        os.sched_setaffinity(thread, cores)


def _distinct_results(first: Attempt, seconds: float) -> Iterator[Attempt]:
    """Until threads have run side by side for `seconds`, or a busy machine has had long enough."""
    yield first
    rung, case, seen = first.rung, first.case, {digest(first.given)}
    in_place = bool(first.changed or first.uses_up)
    held = case.inputs.bytes * in_place + sum(a.nbytes for a in output_arrays(first))
    size = int(
        max(1, min(_BURST, _BYTES_OF_A_BURST / (held + 1), seconds / 8 / (first.seconds + 1e-9)))
    )
    shared, overlap = case.fresh(), 0.0
    end = time.perf_counter() + _PATIENCE * seconds
    for burst in range(_MOST_BURSTS):
        if burst >= _FEWEST_BURSTS and (overlap > seconds or time.perf_counter() > end):
            return
        copies = [case.fresh() if in_place else shared for _ in range(size)]
        prepared = [rung.prepared(copy) for copy in copies]
        case.announce(rung.name)
        wall, working = time.perf_counter(), time.process_time()
        try:
            results = [computed(rung.call(*arguments)) for arguments in prepared]
        except Exception as error:
            raise RungRaised from error
        overlap += max(0.0, (time.process_time() - working) - (time.perf_counter() - wall))
        for arguments, result in zip(copies, results, strict=True):
            mark = digest([result_tree(result), *map(argument_tree, arguments * in_place)])
            if mark not in seen:
                seen.add(mark)
                attempt = Attempt(Rung(rung.name, _returning(result)), case, arguments)
                attempt.rung, attempt.call.seconds = rung, first.seconds
                yield attempt


def _returning(result: Any) -> Any:
    return lambda *arguments: result


def _hold(reference: Attempt, rung: Rung, outcome: Outcome, cause: str) -> None:
    try:
        attempt = Attempt(rung, reference.case)
    except RungRaised as error:
        return outcome.blame(failure_from(error), "error")
    if not (finding := judge(reference, attempt)).agrees:
        reference.again()
        again = attempt.again()
        inherits = again and judge(reference, again).agrees
        outcome.blame(describe_failure(finding, reference, attempt, cause if inherits else None))


def _keeps(rung: Rung, case: Case, decoy: Case) -> KeptResult:
    kept = KeptResult(rung, case)
    with suppress(RungRaised):
        Attempt(rung, decoy)
    return kept


def _other_data(case: Case) -> Case:
    """Another seed's; or if that is the same, these backwards, with their floats halved."""
    inputs = case.inputs
    with suppress(Exception):
        other = case.on(Inputs(case.ladder.setup, inputs.n, inputs.seed + 1).original)
        if digest(other.before) != digest(case.before):
            return other
    arguments: Arguments = map_arrays(case.fresh(), _backwards)
    return case.on(arguments)


def _backwards(array: np.ndarray) -> np.ndarray:
    if not array.ndim:
        return array
    flipped = np.flip(array).copy()
    return flipped / 2 if array.dtype.kind in "fc" else flipped
