"""Timing rungs in rounds. Each round holds one sample of every rung, in a shuffled order."""

import gc
import math
import random
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import repeat

import numpy as np

from vecladder.load.ladder import Arguments, Function
from vecladder.measure.calls import Announce, finished, is_lazy
from vecladder.measure.idle import busy_threads, wait_for_rest

Clock = Callable[[], float]

_SAMPLE_SECONDS = 0.001  # far above the clock's step, and below the scheduler's time slice
_FEELS_A_COLD_START = 0.005
_LARGEST_REUSED_BLOCK = 2**25 - 2**16
_MOST_COPIES = 200
_BYTES_OF_COPIES = 8_000_000


@dataclass
class Entrant:
    """A rung with its input, ready to be timed."""

    name: str
    call: Function
    arguments: Callable[[], Arguments]
    copy_bytes: int | None = None
    """Set for a rung that changes its arguments, and so needs `arguments()` for every call."""
    most_rounds: float = math.inf
    known_seconds: float | None = None
    """Set for a rung that is warm and too slow to spend a call on finding this out."""
    lazy: bool = True
    calls: int = 1
    own_threads: set[str] = field(default_factory=set)

    def seconds_per_call(self, calls: int, clock: Clock) -> float:
        inputs: Iterable[Arguments] = (
            repeat(self.arguments(), calls)
            if self.copy_bytes is None
            else [self.arguments() for _ in range(calls)]
        )
        call = self.call
        if self.lazy:
            start = clock()
            for arguments in inputs:
                finished(call(*arguments))
        else:
            start = clock()
            for arguments in inputs:
                call(*arguments)
        return max(clock() - start, 1e-9) / calls

    def warm_up(self, clock: Clock) -> None:
        if self.known_seconds is not None:
            return
        result = self.call(*self.arguments())
        self.lazy = is_lazy(result)
        finished(result)
        del result
        seconds = self.seconds_per_call(1, clock)
        if seconds < _SAMPLE_SECONDS:
            seconds = min(seconds, self.seconds_per_call(1, clock))
        self.known_seconds, self.calls = seconds, math.ceil(_SAMPLE_SECONDS / max(seconds, 1e-7))
        if self.copy_bytes is not None:
            affordable = min(_MOST_COPIES, _BYTES_OF_COPIES // max(self.copy_bytes, 1))
            self.calls = max(1, min(self.calls, affordable))


class Race:
    def __init__(
        self,
        entrants: list[Entrant],
        announce: Announce = lambda name: None,
        clock: Clock = time.perf_counter,
        order: random.Random | None = None,
    ) -> None:
        self._entrants, self._announce, self._clock = entrants, announce, clock
        self._order = order or random.Random()
        self._round = 0
        self._never_rest: set[str] = set()
        # glibc gets blocks from the system, page by page, until it has freed one as large. Without
        # this, temporaries would cost up to four times more in a new process than in a used one.
        np.empty(_LARGEST_REUSED_BLOCK, dtype=np.uint8)
        for entrant in entrants:
            self._turn(entrant, Entrant.warm_up)

    def run(self, fewest_rounds: int, most_rounds: int, seconds: float) -> dict[str, list[float]]:
        """Further samples. A rung only ever drops out, so equal positions share a round."""
        samples: dict[str, list[float]] = {entrant.name: [] for entrant in self._entrants}

        def sample(entrant: Entrant, clock: Clock) -> None:
            if (entrant.known_seconds or 0) < _FEELS_A_COLD_START:
                # Untimed: the last rung took its caches, and its threads have gone to sleep.
                entrant.seconds_per_call(entrant.calls, clock)
            samples[entrant.name].append(
                float(f"{entrant.seconds_per_call(entrant.calls, clock):.5g}")
            )

        deadline = self._clock() + seconds
        for done in range(most_rounds):
            racing = [entrant for entrant in self._entrants if self._round < entrant.most_rounds]
            if not racing or (done >= fewest_rounds and self._clock() >= deadline):
                break
            self._order.shuffle(racing)
            for entrant in racing:
                self._turn(entrant, sample)
            self._round += 1
        wait_for_rest(self._never_rest)  # another process may be next
        return samples

    def _turn(self, entrant: Entrant, work: Callable[[Entrant, Clock], None]) -> None:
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
