"""The steps of timing that run a ladder's code. `plan/timing.py` decides on their order."""

import statistics
import time
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from vecladder.measure import new_inputs
from vecladder.measure.calls import SETUP
from vecladder.measure.memory import peak_bytes, with_untraced_memory
from vecladder.measure.sampling import Batch
from vecladder.measure.supply import RungToTime, SizeSampler, Supplier, Supply
from vecladder.worker.bench import Bench

SLOWED_BY_TRACING = 2
"""From this factor on, a rung spends its time in the interpreter."""
_TOO_SHORT_TO_GROW = 2e-4
_MOST_PREPARATIONS = 5
_SECONDS_OF_PREPARING = 0.1


@dataclass(frozen=True)
class Footprint:
    peak_bytes: int | None
    slowdown: float
    """Of the call, by being traced."""


def work(bench: Bench, n: int) -> dict[str, float]:
    with bench.attributing_errors():
        bench.announce(SETUP)
        return {kind: float(amount(n)) for kind, amount in bench.ladder.work.items()}


def input_varies(bench: Bench, n: int) -> bool:
    with bench.attributing_errors():
        bench.announce(SETUP)
        return not bench.ladder.single_input and new_inputs.varies(bench.ladder.setup, n)


def start_sampling(
    bench: Bench, n: int, entries: list[RungToTime], supply: Supply, cold: Collection[str]
) -> int:
    """Make the input for size n and warm the rungs on it. Returns its bytes."""
    bench.sampler = None
    entries = [replace(entry, warm=entry.name in bench.warm - {*cold}) for entry in entries]
    with bench.attributing_errors():
        supplier = Supplier(bench.ladder, n, bench.settings.seed, entries, supply, bench.announce)
        bench.sampler = SizeSampler(supplier, entries)
    bench.warm.update(entry.name for entry in entries)
    return supplier.bytes


def sample(bench: Bench, names: list[str], rounds: int) -> tuple[dict[str, Batch], bool]:
    """(the samples, whether this process can take no more)."""
    assert bench.sampler
    with bench.attributing_errors():
        return bench.sampler.sample(names, rounds), bench.sampler.is_full


def footprint(bench: Bench, name: str, seconds: float) -> Footprint:
    assert bench.sampler
    call = bench.ladder.rungs[name].call
    with bench.attributing_errors(), np.errstate(all="ignore"):
        arguments = bench.sampler.supplier.arguments(name)
        bench.announce(name)
        start = time.perf_counter()
        peak = peak_bytes(call, arguments)
        slowdown = max(1.0, (time.perf_counter() - start) / max(seconds, 1e-3))
        del arguments
        if peak is not None and seconds > _TOO_SHORT_TO_GROW and slowdown < SLOWED_BY_TRACING:
            peak = with_untraced_memory(peak, call, bench.sampler.supplier.arguments(name))
        return Footprint(peak, slowdown)


def prepare_seconds(bench: Bench, name: str) -> float | None:
    assert bench.sampler
    if not bench.ladder.rungs[name].prepare:
        return None
    times: list[float] = []
    deadline = time.perf_counter() + _SECONDS_OF_PREPARING
    with bench.attributing_errors():
        while len(times) < 2 or (
            len(times) < _MOST_PREPARATIONS and time.perf_counter() < deadline
        ):
            times.append(bench.sampler.supplier.prepare_seconds(name))
    return statistics.median_low(times)


def stop_sampling(bench: Bench) -> None:
    bench.sampler = None
