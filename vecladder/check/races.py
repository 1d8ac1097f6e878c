"""Provoking a race between a rung's threads, with bursts of calls back to back."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any

import psutil

from vecladder.check.agreement import judge
from vecladder.check.attempt import Attempt, RungRaised
from vecladder.check.failures import describe_failure
from vecladder.check.outputs import argument_tree, digest, result_tree
from vecladder.check.remarks import output_arrays
from vecladder.check.trial import Outcome
from vecladder.containers import computed
from vecladder.load.call_graph import call_graph
from vecladder.load.ladder import Rung
from vecladder.measure.threads import several_numba_threads

if TYPE_CHECKING:
    from vecladder.worker.bench import Bench

_FEWEST_BURSTS, _MOST_BURSTS = 3, 200
_BURST = 64
_PATIENCE = 8  # times `seconds`, on a machine too busy for the threads to overlap
_BYTES_OF_A_BURST = 64_000_000


def look_for_races(bench: "Bench", n: int, seed: int, names: list[str], seconds: float) -> Outcome:
    """`names` are the reference and a threaded rung, whose threads are to overlap for `seconds`."""
    first, rung = (bench.ladder.rungs[name] for name in names)
    outcome = Outcome()
    with suppress(RungRaised), bench.trials.case(n, seed) as case:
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
    """Each result that has not been seen before. Within a burst, the threads stay awake."""
    yield first
    rung, case, seen = first.rung, first.case, {digest(first.produced)}
    in_place = bool(first.changed or first.uses_up)
    bytes_a_call = case.inputs.bytes * in_place + sum(a.nbytes for a in output_arrays(first))
    size = int(
        max(
            1,
            min(
                _BURST, _BYTES_OF_A_BURST / (bytes_a_call + 1), seconds / 8 / (first.seconds + 1e-9)
            ),
        )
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
