"""What the gate has a worker do. Each step takes the input that both sides have agreed on."""

import hashlib
import pickle
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from vecladder.check.snapshots import compare_with_snapshot, take_snapshot
from vecladder.load.inputs import Inputs
from vecladder.measure.bound_call import BoundCall
from vecladder.measure.calls import SETUP, prepared_arguments
from vecladder.measure.memory import peak_bytes
from vecladder.measure.supply import RungToTime, Supply
from vecladder.project.imports import Version
from vecladder.project.ladders import pickled_arguments, setup_from
from vecladder.results.model import Failure
from vecladder.worker import timing_steps
from vecladder.worker.bench import Bench
from vecladder.worker.cache_steps import detect_cache


@dataclass(frozen=True)
class Input:
    n: int
    saved: Path | None = None
    """The working tree's arguments, where the base's `setup` would make others."""


@dataclass(frozen=True)
class SurveyedCall:
    seconds: float
    changes_arguments: bool


def describe_input(bench: Bench, n: int, version: Version) -> tuple[str | None, int]:
    """(a digest, or None if the arguments cannot go to another version; their size)."""
    inputs = _inputs(bench, n)
    content = pickled_arguments(inputs.original, version)
    return (hashlib.sha256(content).hexdigest() if content else None), inputs.bytes


def save_input(bench: Bench, n: int, version: Version, file: Path) -> None:
    file.write_bytes(pickled_arguments(_inputs(bench, n).original, version) or b"")


def snapshot(bench: Bench, given: Input, name: str, noise: bool = False) -> bytes:
    """As bytes, since only a worker can import what it may hold."""
    with _using(bench, given):
        return pickle.dumps(take_snapshot(bench, given.n, bench.settings.seed, name, noise))


def difference(bench: Bench, given: Input, taken: bytes) -> Failure | None:
    with _using(bench, given):
        return compare_with_snapshot(bench, pickle.loads(taken))


def try_call(bench: Bench, given: Input, name: str) -> SurveyedCall:
    with _using(bench, given), bench.attributing_errors():
        inputs = _inputs(bench, given.n)
        bench.announce(name)
        call = BoundCall(bench.ladder.rungs[name], inputs)
        return SurveyedCall(call.seconds, call.changes_arguments)


def footprint(bench: Bench, given: Input, name: str) -> tuple[int | None, float]:
    """(the peak of one call, the seconds that tracing it took)."""
    with _using(bench, given), bench.attributing_errors():
        rung, inputs = bench.ladder.rungs[name], _inputs(bench, given.n)
        bench.announce(name)
        arguments, start = prepared_arguments(rung, inputs.original), time.perf_counter()
        return peak_bytes(rung.call, arguments), time.perf_counter() - start


def needed_supply(bench: Bench, given: Input, name: str, call: SurveyedCall) -> Supply | None:
    with _using(bench, given):
        varies = timing_steps.input_varies(bench, given.n)
        found = detect_cache(bench, name, given.n, call.changes_arguments, varies, call.seconds)
    return found.supply if found else "one input"


def line_up(bench: Bench, given: Input, calls: dict[str, SurveyedCall], supply: Supply) -> None:
    entries = [
        RungToTime(name, call.changes_arguments, call.seconds) for name, call in calls.items()
    ]
    with _using(bench, given):
        timing_steps.start_sampling(bench, given.n, entries, supply, cold=calls)


def sample(bench: Bench, name: str) -> float:
    return timing_steps.sample(bench, [name], 1)[0][name].samples[0]


def imported(bench: Bench, version: Version) -> tuple[list[Path], list[Path]]:
    return version.imported()


def _inputs(bench: Bench, n: int) -> Inputs:
    with bench.attributing_errors():
        bench.announce(SETUP)
        return Inputs(bench.ladder.setup, n, bench.settings.seed)


@contextmanager
def _using(bench: Bench, given: Input) -> Iterator[None]:
    own = bench.ladder.setup
    if given.saved:
        bench.ladder.setup = setup_from(given.saved)
    try:
        yield
    finally:
        bench.ladder.setup = own
