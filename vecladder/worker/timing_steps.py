"""The steps of timing that run a ladder's code. `plan/timing.py` decides on their order."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import numpy as np

from vecladder.errors import RungFailed
from vecladder.measure.calls import SETUP
from vecladder.measure.memory import peak_bytes, with_untraced_memory
from vecladder.measure.new_inputs import depends_on_seed
from vecladder.measure.sampling import Batch
from vecladder.measure.supply import ArgumentSupplier, RungToTime, SizeSampler, Supply
from vecladder.worker.bench import Bench
from vecladder.worker.check_steps import digests

SLOWED_BY_TRACING = 2
"""A rung that tracemalloc slows by this factor spends its time in the interpreter."""
_TOO_SHORT_TO_GROW = 2e-4
_FEWEST_PREPARATIONS, _MOST_PREPARATIONS = 2, 5
_SECONDS_OF_PREPARING = 0.1


class InputRefused(RungFailed):
    """`setup` or the first rung raised on a new input, so that input says nothing of the others."""


class FailedOnNewInput(RungFailed):
    """A rung raised on an input of `setup` that the check had not tried."""

    seed: int


def work(bench: Bench, n: int) -> dict[str, float]:
    """The ladder's `WORK` at size n."""
    with bench.attributing_errors():
        bench.announce(SETUP)
        return {kind: float(amount(n)) for kind, amount in bench.ladder.work.items()}


def input_varies(bench: Bench, n: int) -> bool:
    """Whether `setup` can make new inputs. If it fails on another seed, it cannot."""
    bench.announce(SETUP)
    try:
        return not bench.ladder.single_input and depends_on_seed(bench.ladder.setup, n)
    except Exception:
        return False


def start_sampling(
    bench: Bench, n: int, rungs: list[RungToTime], supply: Supply, cold: Collection[str]
) -> None:
    """Make the input and warm the rungs up: the slow ones only if new here, or in `cold`."""
    bench.sampler = None  # the last input goes before the next is made
    with bench.attributing_errors():
        seed, announce = bench.settings.seed, bench.announce
        supplier = ArgumentSupplier(bench.ladder, n, seed, rungs, supply, announce)
    with _blaming_rung_or_input(bench, supplier):
        bench.sampler = SizeSampler(supplier, rungs, warm=bench.warm - {*cold})
    bench.warm.update(rung.name for rung in rungs)


def sample(bench: Bench, names: list[str], rounds: int) -> tuple[dict[str, Batch], bool]:
    """Also says whether this process has too little memory for more."""
    assert bench.sampler
    with _blaming_rung_or_input(bench, bench.sampler.supplier):
        return bench.sampler.sample(names, rounds), bench.sampler.is_full


def memory(bench: Bench, name: str, seconds: float) -> tuple[int | None, float]:
    """The peak bytes of a call that usually takes `seconds`, and how far tracing slowed it."""
    assert bench.sampler
    call, supplier = bench.ladder.rungs[name].call, bench.sampler.supplier
    with _blaming_rung_or_input(bench, supplier), np.errstate(all="ignore"):
        arguments = supplier.arguments(name)
        bench.announce(name)
        start = time.perf_counter()
        peak = peak_bytes(call, arguments)
        slowdown = max(1.0, (time.perf_counter() - start) / max(seconds, 1e-3))
        del arguments
        if peak is not None and seconds > _TOO_SHORT_TO_GROW and slowdown < SLOWED_BY_TRACING:
            peak = with_untraced_memory(peak, call, supplier.arguments(name))
        return peak, slowdown


def prepare_seconds(bench: Bench, name: str) -> float | None:
    """What the rung's `PREPARE` function takes, if it has one."""
    assert bench.sampler
    if not bench.ladder.rungs[name].prepare:
        return None
    times: list[float] = []
    deadline = time.perf_counter() + _SECONDS_OF_PREPARING
    with bench.attributing_errors():
        for _ in range(_MOST_PREPARATIONS):
            times.append(bench.sampler.supplier.prepare_seconds(name))
            if len(times) >= _FEWEST_PREPARATIONS and time.perf_counter() > deadline:
                break
    return float(np.quantile(times, 0.5, method="lower"))


def stop_sampling(bench: Bench) -> None:
    bench.sampler = None


@contextmanager
def _blaming_rung_or_input(bench: Bench, supplier: ArgumentSupplier) -> Iterator[None]:
    """If a rung raises on a new input, find which one, and whether the rung is at fault."""
    try:
        with bench.attributing_errors():
            yield
    except RungFailed as failed:
        if supplier.supply == "new inputs" and failed.name == SETUP:
            raise InputRefused(*failed.args) from None
        for seed in reversed(supplier.latest_seeds):
            if not digests(bench, supplier.n, seed, [failed.name]):
                if not digests(bench, supplier.n, seed, supplier.names[:1]):
                    raise InputRefused(*failed.args) from None
                error = FailedOnNewInput(*failed.args)
                error.seed = seed
                raise error from None
        raise
