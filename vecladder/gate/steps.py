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
from vecladder.measure.calls import prepared_arguments
from vecladder.measure.memory import peak_bytes, with_untraced_memory
from vecladder.measure.supply import RungToTime, Supply
from vecladder.project.imports import Version
from vecladder.project.ladders import pickled_arguments, save_arguments, setup_from
from vecladder.results.model import Failure
from vecladder.worker import timing_steps
from vecladder.worker.bench import Bench
from vecladder.worker.cache_steps import detect_branch_learning, detect_cache


@dataclass(frozen=True)
class GateInput:
    """Which arguments a step uses."""

    n: int
    nbytes: int
    saved: Path | None = None
    """The working tree's arguments, where the base's `setup` would make others."""


def describe_input(bench: Bench, n: int, version: Version) -> tuple[str | None, int]:
    """A hash of the arguments, or None if another version cannot be given them, and their bytes.

    It is of their pickle, since their types and memory layout matter as much as their values.
    """
    inputs = _inputs(bench, n)
    content = pickled_arguments(inputs.original, version)
    return (hashlib.sha256(content).hexdigest() if content else None), inputs.bytes


def save_input(bench: Bench, n: int, version: Version) -> Path | None:
    return save_arguments(_inputs(bench, n).original, version)


def snapshot(bench: Bench, given: GateInput, name: str, noise: bool = False) -> bytes:
    """It stays pickled, since only a worker can import the classes in it."""
    with _using(bench, given):
        return pickle.dumps(take_snapshot(bench, given.n, bench.settings.seed, name, noise))


def difference(bench: Bench, given: GateInput, pickled: bytes) -> Failure | None:
    with _using(bench, given):
        return compare_with_snapshot(bench, pickle.loads(pickled))


def try_call(bench: Bench, given: GateInput, name: str) -> RungToTime:
    with _using(bench, given), bench.attributing_errors():
        inputs = _inputs(bench, given.n)
        bench.announce(name)
        call = BoundCall(bench.ladder.rungs[name], inputs)
        return RungToTime(name, call.changes_arguments, call.seconds)


def footprint(bench: Bench, given: GateInput, name: str) -> tuple[int | None, float]:
    """The most bytes that one call allocates, and the seconds that tracing it took."""
    with _using(bench, given), bench.attributing_errors():
        rung, inputs = bench.ladder.rungs[name], _inputs(bench, given.n)
        bench.announce(name)
        arguments, start = prepared_arguments(rung, inputs.original), time.perf_counter()
        return peak_bytes(rung.call, arguments), time.perf_counter() - start


def process_growth(bench: Bench, given: GateInput, name: str, traced: int) -> int:
    """How far the process grows during one call, or `traced` if that is not clearly less."""
    with _using(bench, given), bench.attributing_errors():
        rung, inputs = bench.ladder.rungs[name], _inputs(bench, given.n)
        bench.announce(name)
        return with_untraced_memory(traced, rung.call, prepared_arguments(rung, inputs.original))


def needed_supply(bench: Bench, given: GateInput, call: RungToTime) -> Supply | None:
    with _using(bench, given):
        varies = timing_steps.input_varies(bench, given.n)
        found = detect_cache(
            bench, call.name, given.n, call.changes_arguments, varies, call.seconds
        )
    return found.supply if found else "one input"


def learns_branches(bench: Bench, given: GateInput, call: RungToTime) -> bool:
    with _using(bench, given):
        question = call.name, given.n, call.changes_arguments
        return detect_branch_learning(bench, *question, input_varies=False, seconds=call.seconds)


def start_sampling(bench: Bench, given: GateInput, calls: list[RungToTime], supply: Supply) -> None:
    with _using(bench, given):
        timing_steps.start_sampling(bench, given.n, calls, supply, [call.name for call in calls])


def sample(bench: Bench, given: GateInput, name: str) -> float:
    with _using(bench, given):  # the sampler builds the input again from time to time
        return timing_steps.sample(bench, [name], 1)[0][name].samples[0]


def imported(bench: Bench, version: Version) -> tuple[list[Path], list[Path]]:
    return version.imported()


def _inputs(bench: Bench, n: int) -> Inputs:
    with bench.attributing_errors():
        return bench.inputs(n)


@contextmanager
def _using(bench: Bench, given: GateInput) -> Iterator[None]:
    """Meanwhile, `setup` returns the saved arguments, if there are any."""
    own = bench.ladder.setup
    if given.saved:
        bench.ladder.setup = setup_from(given.saved)
    try:
        yield
    finally:
        bench.ladder.setup = own
