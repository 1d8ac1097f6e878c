"""Timing rungs in rounds. Each round takes one sample of every rung, in a shuffled order."""

import gc
import math
import random
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import numpy as np

from vecladder.check.deadline import TookTooLong, deadline
from vecladder.containers import computed, is_lazy
from vecladder.load.ladder import Arguments, Function
from vecladder.measure.calls import Announce
from vecladder.measure.idle import busy_threads, wait_for_rest

Clock = Callable[[], float]

SLOW_CALL_SECONDS = 0.02
"""A call that takes longer is not repeated without a reason."""
MOST_CALLS_ON_COPIES = 200
"""In one sample, where each call needs arguments of its own. They are all made beforehand."""
_MOST_BYTES_OF_COPIES = 8_000_000
_MOST_SECONDS_OF_COPYING = 0.004
_SAMPLE_SECONDS = 0.001  # far above the clock's step, and below the scheduler's time slice
_SLOWED_BY_A_COLD_START = 0.005
_SECONDS_TO_FORGET, _MOST_SECONDS_WITH_DECOYS = 0.004, 0.04
_LARGEST_REUSED_BLOCK = 2**25 - 2**16


def call_on_decoys(
    call: Function, decoy: Callable[[], Arguments], clock: Clock = time.perf_counter
) -> None:
    """Make the processor forget the branches that `call` takes on the real input."""
    in_calls, end = 0.0, clock() + _MOST_SECONDS_WITH_DECOYS
    # Nobody has said that the rung must accept a decoy.
    with suppress(Exception, TookTooLong), deadline(_MOST_SECONDS_WITH_DECOYS):
        while in_calls < _SECONDS_TO_FORGET and clock() < end:
            arguments, start = decoy(), clock()
            computed(call(*arguments))
            in_calls += clock() - start


@dataclass
class CallTimer:
    """Takes the samples of one function. A sample is the time per call of one or more calls."""

    name: str
    call: Function
    arguments: Callable[[], Arguments]
    copy_bytes: int | None = None
    """If every call needs `arguments()` of its own, their size."""
    seconds: float = math.inf
    """The quickest call so far, or at first a guess at it."""
    warm: bool = False
    """Whether this process has already called it, so that nothing is left to compile."""
    decoy: Callable[[], Arguments] | None = None
    """Makes arguments with other values. Calls on those come before each sample, if it is set."""
    own_threads: set[str] = field(default_factory=set)
    """The threads that were still running after its last call."""
    _lazy: bool = True
    _copy_seconds: float = 0.0

    def warm_up(self, clock: Clock) -> None:
        """Make the first call, which no sample may hold, and learn how long a call takes."""
        slow = SLOW_CALL_SECONDS < self.seconds < math.inf
        if slow and self.warm:
            return
        result = self.call(*self.arguments())
        self._lazy = is_lazy(result)
        computed(result)
        del result
        if not slow:
            self._seconds_per_call(1, clock)

    def sample(self, clock: Clock) -> float:
        if self.decoy:
            call_on_decoys(self.call, self.decoy, clock)
            return self._seconds_per_call(1, clock)
        calls = self._calls_in_a_sample()
        # The rung before has filled the processor's caches with its own data, and this one's
        # threads have gone to sleep. So a short rung's first calls are discarded.
        is_short = max(self.seconds, self._copy_seconds) < _SLOWED_BY_A_COLD_START
        return self._seconds_per_call(calls, clock, discarded=math.ceil(calls / 3) * is_short)

    def _calls_in_a_sample(self) -> int:
        calls = math.ceil(_SAMPLE_SECONDS / max(self.seconds, 1e-7))
        if self.copy_bytes is None:
            return calls
        affordable = min(
            MOST_CALLS_ON_COPIES,
            _MOST_BYTES_OF_COPIES // max(self.copy_bytes, 1),
            int(_MOST_SECONDS_OF_COPYING / max(self._copy_seconds, 1e-7)),
        )
        return max(1, min(calls, affordable))

    def _seconds_per_call(self, calls: int, clock: Clock, discarded: int = 0) -> float:
        start, count = clock(), discarded + calls
        if self.copy_bytes is None:
            inputs = [self.arguments()] * count
        else:
            inputs = [self.arguments() for _ in range(count)]
        self._copy_seconds = (clock() - start) / count
        self._loop_seconds(inputs[:discarded], clock)
        seconds = max(self._loop_seconds(inputs[discarded:], clock), 1e-9) / calls
        self.seconds = min(self.seconds, seconds)
        return seconds

    def _loop_seconds(self, inputs: list[Arguments], clock: Clock) -> float:
        call, start = self.call, clock()
        # There are two loops because `computed` alone takes longer than the quickest rungs.
        if self._lazy:
            for arguments in inputs:
                computed(call(*arguments))
        else:
            for arguments in inputs:
                call(*arguments)
        return clock() - start


@dataclass
class Batch:
    """The samples of one rung from a few rounds."""

    samples: list[float] = field(default_factory=list)
    seconds: float = 0.0
    """How long it took to get them, with the discarded calls and the copying."""


class Sampler:
    """Takes rounds of samples in this process. Making one warms up every timer."""

    def __init__(
        self,
        timers: list[CallTimer],
        announce: Announce = lambda name: None,
        clock: Clock = time.perf_counter,
        order: random.Random | None = None,
    ) -> None:
        self._timers, self._announce, self._clock = timers, announce, clock
        self._order = order or random.Random()
        self._always_busy: set[str] = set()
        # glibc gets blocks from the system, page by page, until it has freed one as large. Without
        # this, temporaries would cost up to four times more in a new process than in a used one.
        np.empty(_LARGEST_REUSED_BLOCK, dtype=np.uint8)
        for timer in timers:
            with self._undisturbed(timer):
                timer.warm_up(clock)

    def run(self, names: Collection[str], rounds: int) -> dict[str, Batch]:
        timers = [timer for timer in self._timers if timer.name in names]
        batches = {timer.name: Batch() for timer in timers}
        for _ in range(rounds):
            self._order.shuffle(timers)
            for timer in timers:
                with self._undisturbed(timer):
                    batch, start = batches[timer.name], self._clock()
                    # Five digits are more than any sample has, and keep results.json small.
                    batch.samples.append(float(f"{timer.sample(self._clock):.5g}"))
                    batch.seconds += self._clock() - start
        wait_for_rest(self._always_busy)  # another process may be the next to sample
        return batches

    @contextmanager
    def _undisturbed(self, timer: CallTimer) -> Iterator[None]:
        """Keep other rungs' spinning threads and their garbage out of this rung's time."""
        self._always_busy |= wait_for_rest(timer.own_threads | self._always_busy)
        collecting = gc.isenabled()
        gc.disable()
        self._announce(timer.name)
        try:
            with np.errstate(all="ignore"):
                yield
        finally:
            if collecting:
                gc.enable()
        self._announce("")
        timer.own_threads = busy_threads()
