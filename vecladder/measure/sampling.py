"""Timing rungs in rounds. Each round holds one sample of every rung, in a shuffled order."""

import gc
import math
import random
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from itertools import repeat

import numpy as np

from vecladder.containers import computed, is_lazy
from vecladder.load.ladder import Arguments, Function
from vecladder.measure.calls import Announce
from vecladder.measure.idle import busy_threads, wait_for_rest

Clock = Callable[[], float]

WORTH_NO_SPARE_CALL = 0.02
_SAMPLE_SECONDS = 0.001  # far above the clock's step, and below the scheduler's time slice
_FEELS_A_COLD_START = 0.005
_LARGEST_REUSED_BLOCK = 2**25 - 2**16
# Limits on the arguments that are made ahead for the calls of one sample.
_MOST_COPIES = 200
_BYTES_OF_COPIES = 8_000_000
_SECONDS_OF_COPYING = 0.004


@dataclass
class CallTimer:
    """A rung with its input, ready to be timed."""

    name: str
    call: Function
    arguments: Callable[[], Arguments]
    copy_bytes: int | None = None
    """Set where every call needs `arguments()` of its own: their size."""
    seconds: float = math.inf
    """The quickest call so far, or at first a guess at it."""
    warm: bool = False
    lazy: bool = True
    own_threads: set[str] = field(default_factory=set)
    _copying: float = 0.0

    def warm_up(self, clock: Clock) -> None:
        """Slow calls are dear, so a rung known to be slow gets one only if it is cold."""
        slow = WORTH_NO_SPARE_CALL < self.seconds < math.inf
        if slow and self.warm:
            return
        result = self.call(*self.arguments())
        self.lazy = is_lazy(result)
        computed(result)
        del result
        if not slow:
            self._seconds_per_call(1, clock)

    def sample(self, clock: Clock) -> float:
        if max(self.seconds, self._copying) < _FEELS_A_COLD_START:
            # Untimed: the last rung took its caches, and its threads have gone to sleep.
            self._seconds_per_call(math.ceil(self._calls() / 3), clock)
        return self._seconds_per_call(self._calls(), clock)

    def _calls(self) -> int:
        calls = math.ceil(_SAMPLE_SECONDS / max(self.seconds, 1e-7))
        if self.copy_bytes is None:
            return calls
        affordable = min(
            _MOST_COPIES,
            _BYTES_OF_COPIES // max(self.copy_bytes, 1),
            int(_SECONDS_OF_COPYING / max(self._copying, 1e-7)),
        )
        return max(1, min(calls, affordable))

    def _seconds_per_call(self, calls: int, clock: Clock) -> float:
        start = clock()
        inputs: Iterable[Arguments] = (
            repeat(self.arguments(), calls)
            if self.copy_bytes is None
            else [self.arguments() for _ in range(calls)]
        )
        self._copying = (clock() - start) / calls
        call = self.call
        if self.lazy:
            start = clock()
            for arguments in inputs:
                computed(call(*arguments))
        else:
            start = clock()
            for arguments in inputs:
                call(*arguments)
        seconds = max(clock() - start, 1e-9) / calls
        self.seconds = min(self.seconds, seconds)
        return seconds


@dataclass
class Batch:
    """One rung's part in some rounds."""

    samples: list[float] = field(default_factory=list)
    seconds: float = 0.0
    """What they cost, with the untimed calls and the copies."""


class Sampler:
    def __init__(
        self,
        entrants: list[CallTimer],
        announce: Announce = lambda name: None,
        clock: Clock = time.perf_counter,
        order: random.Random | None = None,
    ) -> None:
        self._entrants, self._announce, self._clock = entrants, announce, clock
        self._order = order or random.Random()
        self._never_rest: set[str] = set()
        # glibc gets blocks from the system, page by page, until it has freed one as large. Without
        # this, temporaries would cost up to four times more in a new process than in a used one.
        np.empty(_LARGEST_REUSED_BLOCK, dtype=np.uint8)
        for entrant in entrants:
            self._turn(entrant, CallTimer.warm_up)

    def run(self, names: Collection[str], rounds: int) -> dict[str, Batch]:
        racing = [entrant for entrant in self._entrants if entrant.name in names]
        turns = {entrant.name: Batch() for entrant in racing}

        def sample(entrant: CallTimer, clock: Clock) -> None:
            start = clock()
            turns[entrant.name].samples.append(float(f"{entrant.sample(clock):.5g}"))
            turns[entrant.name].seconds += clock() - start

        for _ in range(rounds):
            self._order.shuffle(racing)
            for entrant in racing:
                self._turn(entrant, sample)
        wait_for_rest(self._never_rest)  # another process may be next
        return turns

    def _turn(self, entrant: CallTimer, work: Callable[[CallTimer, Clock], None]) -> None:
        self._never_rest |= wait_for_rest(entrant.own_threads | self._never_rest)
        collecting = gc.isenabled()
        gc.disable()  # or one rung would pay for another's garbage
        self._announce(entrant.name)
        try:
            with np.errstate(all="ignore"):
                work(entrant, self._clock)
        finally:
            if collecting:
                gc.enable()
        self._announce("")
        entrant.own_threads = busy_threads()
