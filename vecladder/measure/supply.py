"""The rungs of one size in one process, each with the arguments that it is timed on."""

import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Literal, get_args

import numpy as np
import psutil

from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Arguments, Ladder
from vecladder.measure.calls import SETUP, Announce, prepared_arguments
from vecladder.measure.new_inputs import new_inputs
from vecladder.measure.sampling import Batch, CallTimer, Sampler

Supply = Literal["one input", "copies", "new inputs"]
"""What successive calls get. The last two are for rungs that remember what they have seen."""

LARGE_INPUT = 100_000_000
"""From here on, only one process holds the input, and only once."""
_SAMPLING_FOR_EACH_REBUILD = 3
_SPACERS = 12
_LOG2_SPACER_BYTES = 6, 21
_MOST_REMEMBERED = 300_000_000


def strictest(supplies: Iterable[Supply | None]) -> Supply:
    """One supply for all rungs, so that none is alone in meeting data that is not in cache."""
    return max(filter(None, supplies), key=get_args(Supply).index, default="one input")


@dataclass(frozen=True)
class RungToTime:
    name: str
    changes_arguments: bool
    seconds: float
    warm: bool = True


class Supplier:
    """The arguments for each call at one size."""

    def __init__(
        self,
        ladder: Ladder,
        n: int,
        seed: int,
        entries: list[RungToTime],
        supply: Supply,
        announce: Announce,
    ) -> None:
        self.rungs, self.supply, self.announce = ladder.rungs, supply, announce
        self._setup, self._n, self._seed = ladder.setup, n, seed
        self._changing = {entry.name for entry in entries if entry.changes_arguments}
        reading = [entry.name for entry in entries if not entry.changes_arguments]
        self.sharing = reading if supply == "one input" else []
        self.build()
        self.bytes = self._inputs.bytes

    def build(self) -> None:
        """Rungs that only read share one input, so none has more luck with its alignment."""
        start = time.perf_counter()
        self.announce(SETUP)
        self._inputs = Inputs(self._setup, self._n, self._seed)
        self._shared: dict[str, Arguments] = {}
        for name in self.sharing:
            prepares = self.rungs[name].prepare
            self._shared[name] = self.arguments(name) if prepares else self._inputs.original
        self.build_seconds = time.perf_counter() - start

    def arguments(self, name: str) -> Arguments:
        if name in self._shared:
            return self._shared[name]
        self.announce(SETUP)
        rung = self.rungs[name]
        if self.supply == "new inputs":
            inputs = new_inputs(self._setup, self._n)
            # Even a new input may be a view of a table that `setup` keeps.
            needs_a_copy = name in self._changing or rung.prepare
            arguments = inputs.fresh() if needs_a_copy else inputs.original
        else:
            arguments = self._inputs.fresh()
        self.announce(name)
        return prepared_arguments(rung, arguments)

    def prepare_seconds(self, name: str) -> float:
        self.announce(SETUP)
        arguments = self._inputs.fresh()
        self.announce(name)
        start = time.perf_counter()
        prepared_arguments(self.rungs[name], arguments)
        return time.perf_counter() - start


class SizeSampler:
    def __init__(self, supplier: Supplier, entries: list[RungToTime]) -> None:
        self.supplier, self._sampled = supplier, 0.0
        self._random = np.random.default_rng()
        self._resident = psutil.Process().memory_info().rss
        entrants = [
            CallTimer(
                entry.name,
                supplier.rungs[entry.name].call,
                partial(supplier.arguments, entry.name),
                copy_bytes=None if entry.name in supplier.sharing else supplier.bytes,
                seconds=entry.seconds,
                warm=entry.warm,
            )
            for entry in entries
        ]
        self._race = Sampler(entrants, supplier.announce)

    def sample(self, names: Collection[str], rounds: int) -> dict[str, Batch]:
        # Where arrays lie in memory can be worth a fifth of a call, and would stay so for the life
        # of the process. Blocks of random sizes move the temporaries, and a rebuild the input.
        sizes = 2 ** self._random.uniform(*_LOG2_SPACER_BYTES, _SPACERS)
        self._spacers = [np.empty(int(size), np.uint8) for size in sizes]
        affordable = self._sampled > _SAMPLING_FOR_EACH_REBUILD * self.supplier.build_seconds
        if affordable and self.supplier.bytes < LARGE_INPUT:
            self.supplier.build()
            self._sampled = 0.0
        turns = self._race.run(names, rounds)
        self._sampled += sum(each.seconds for each in turns.values())
        return turns

    @property
    def is_full(self) -> bool:
        """A rung that remembers may keep every input and answer, so it gets only so many."""
        if self.supplier.supply == "one input":
            return False
        return psutil.Process().memory_info().rss - self._resident > _MOST_REMEMBERED
