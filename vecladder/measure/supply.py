"""The arguments that the timed calls get at one size, and sampling on them in one process."""

import time
from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Literal, get_args

import numpy as np
import psutil

from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Arguments, Ladder
from vecladder.measure.calls import SETUP, Announce, arguments_for, prepared_arguments
from vecladder.measure.new_inputs import new_seed, shuffled
from vecladder.measure.sampling import MOST_CALLS_ON_COPIES, Batch, CallTimer, Sampler

Supply = Literal["one input", "copies", "new inputs"]
"""What successive calls get. The last two are for rungs that are quicker on a repeated input."""

LARGE_INPUT = 100_000_000
"""From this many bytes on, only one process holds the input, and it is built only once."""
_SAMPLING_FOR_EACH_REBUILD = 3
_SPACERS = 12
_LOG2_SPACER_BYTES = 6, 21
_MOST_CACHED_BYTES = 300_000_000


def strictest(supplies: Iterable[Supply | None]) -> Supply:
    """One supply for all rungs, so that they are timed on equal terms."""
    return max(filter(None, supplies), key=get_args(Supply).index, default="one input")


@dataclass(frozen=True)
class RungToTime:
    name: str
    changes_arguments: bool
    seconds: float
    """About what a call takes."""
    needs_decoys: bool = False
    """Set if the processor would learn its branches, and there are no new inputs."""


class ArgumentSupplier:
    """Makes the arguments for each call at one size."""

    def __init__(
        self,
        ladder: Ladder,
        n: int,
        seed: int,
        rungs: list[RungToTime],
        supply: Supply,
        announce: Announce,
    ) -> None:
        self.ladder, self.n, self.supply, self.announce = ladder, n, supply, announce
        self._seed = seed
        self.names = [rung.name for rung in rungs]
        self._changing = {rung.name for rung in rungs if rung.changes_arguments}
        self.sharing = {*self.names} - self._changing if supply == "one input" else set()
        """The rungs that get the same objects in every call."""
        self.latest_seeds = deque[int](maxlen=2 * MOST_CALLS_ON_COPIES)
        """Those of the new inputs for one sample, at least."""
        self.build()
        self.bytes = self._inputs.bytes

    def build(self) -> None:
        """Rungs that only read share one input, so that none has a better aligned one."""
        start = time.perf_counter()
        self.announce(SETUP)
        self._inputs = Inputs(self.ladder.setup, self.n, self._seed)
        self._shared: dict[str, Arguments] = {}
        for name in self.sharing:
            prepares = self.ladder.rungs[name].prepare
            self._shared[name] = self.arguments(name) if prepares else self._inputs.original
        self.build_seconds = time.perf_counter() - start

    def arguments(self, name: str) -> Arguments:
        if name in self._shared:
            return self._shared[name]
        make = partial(self._new_input, name) if self.supply == "new inputs" else self._inputs.fresh
        return arguments_for(self.ladder.rungs[name], make, self.announce)

    def _new_input(self, name: str) -> Arguments:
        self.latest_seeds.append(new_seed())
        inputs = Inputs(self.ladder.setup, self.n, self.latest_seeds[-1])
        # Even a new input may be a view of a table that `setup` keeps.
        needs_a_copy = name in self._changing or self.ladder.rungs[name].prepare
        return inputs.fresh() if needs_a_copy else inputs.original

    def decoy(self, name: str) -> Arguments:
        """The input with its rows shuffled. It is never timed."""
        rung = self.ladder.rungs[name]
        return arguments_for(
            rung, lambda: shuffled(self._inputs.fresh(), new_seed(), rung.call), self.announce
        )

    def prepare_seconds(self, name: str) -> float:
        self.announce(SETUP)
        arguments = self._inputs.fresh()
        self.announce(name)
        start = time.perf_counter()
        prepared_arguments(self.ladder.rungs[name], arguments)
        return time.perf_counter() - start


class SizeSampler:
    """A `Sampler` for the rungs of one size, which moves their data between batches.

    Where arrays lie in memory can change a call's time by a fifth. If they stayed in one place,
    every sample of a process would be wrong in the same direction.
    """

    def __init__(
        self, supplier: ArgumentSupplier, rungs: list[RungToTime], warm: Collection[str]
    ) -> None:
        self.supplier, self._seconds_since_build = supplier, 0.0
        self._random = np.random.default_rng()
        self._bytes_at_the_start = psutil.Process().memory_info().rss
        timers = [
            CallTimer(
                rung.name,
                supplier.ladder.rungs[rung.name].call,
                partial(supplier.arguments, rung.name),
                copy_bytes=None if rung.name in supplier.sharing else supplier.bytes,
                seconds=rung.seconds,
                warm=rung.name in warm,
                decoy=partial(supplier.decoy, rung.name) if rung.needs_decoys else None,
            )
            for rung in rungs
        ]
        self._sampler = Sampler(timers, supplier.announce)

    def sample(self, names: Collection[str], rounds: int) -> dict[str, Batch]:
        # Holding blocks of random sizes moves the temporaries, and building it anew the input.
        sizes = 2 ** self._random.uniform(*_LOG2_SPACER_BYTES, _SPACERS)
        self._spacers = [np.empty(int(size), np.uint8) for size in sizes]
        due = self._seconds_since_build > _SAMPLING_FOR_EACH_REBUILD * self.supplier.build_seconds
        if due and self.supplier.bytes < LARGE_INPUT:
            self.supplier.build()
            self._seconds_since_build = 0.0
        batches = self._sampler.run(names, rounds)
        self._seconds_since_build += sum(batch.seconds for batch in batches.values())
        return batches

    @property
    def is_full(self) -> bool:
        """A rung with a cache may keep every input and answer, so it gets only so many."""
        if self.supplier.supply == "one input":
            return False
        return psutil.Process().memory_info().rss - self._bytes_at_the_start > _MOST_CACHED_BYTES
