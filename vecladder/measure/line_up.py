"""The rungs of one size in one process, each with the arguments that it is timed on."""

import sys
import time
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import psutil

from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Arguments, Ladder, Rung
from vecladder.measure.calls import SETUP, Announce
from vecladder.measure.sampling import Entrant, Race, Turns
from vecladder.measure.unseen import new_inputs

Supply = Literal["one input", "copies", "new inputs"]
"""What successive calls get. The last two are for rungs that remember what they have seen."""

LARGE_INPUT = 100_000_000
"""From here on, only one process holds the input, and only once."""
_SAMPLING_FOR_EACH_REBUILD = 3
_SPACERS = 12
_LOG2_LARGEST_SPACER = 21
_MOST_REMEMBERED = 300_000_000


@dataclass(frozen=True)
class Entry:
    name: str
    changes_arguments: bool
    seconds: float
    warm: bool = True


class LineUp:
    def __init__(
        self,
        ladder: Ladder,
        n: int,
        seed: int,
        entries: list[Entry],
        supply: Supply,
        announce: Announce,
    ) -> None:
        self._ladder, self._n, self._seed = ladder, n, seed
        self._supply, self._announce = supply, announce
        self._changing = {entry.name for entry in entries if entry.changes_arguments}
        self._sharing = [
            e.name for e in entries if supply == "one input" and not e.changes_arguments
        ]
        self._random = np.random.default_rng()
        self._build()
        self.input_bytes = self._inputs.bytes
        self._resident = psutil.Process().memory_info().rss
        entrants = [
            Entrant(
                entry.name,
                ladder.rungs[entry.name].call,
                partial(self.arguments, entry.name),
                copy_bytes=None if entry.name in self._sharing else self.input_bytes,
                seconds=entry.seconds,
                warm=entry.warm,
            )
            for entry in entries
        ]
        self._race = Race(entrants, announce)

    def arguments(self, name: str) -> Arguments:
        if name in self._shared:
            return self._shared[name]
        self._announce(SETUP)
        rung = self._ladder.rungs[name]
        if self._supply == "new inputs":
            inputs = new_inputs(self._ladder.setup, self._n)
            arguments = (
                inputs.fresh() if name in self._changing or rung.prepare else inputs.original
            )
        else:
            arguments = self._inputs.fresh()
        self._announce(name)
        return ready(rung, arguments)

    def sample(self, names: Collection[str], rounds: int) -> dict[str, Turns]:
        # Where arrays lie in memory can be worth a fifth of a call, and would stay so for the life
        # of the process. Blocks of random sizes move the temporaries, and a rebuild the input.
        sizes = 2 ** self._random.uniform(6, _LOG2_LARGEST_SPACER, _SPACERS)
        self._spacers = [np.empty(int(size), np.uint8) for size in sizes]
        affordable = self._sampled > _SAMPLING_FOR_EACH_REBUILD * self._building
        if affordable and self.input_bytes < LARGE_INPUT:
            self._build()
        turns = self._race.run(names, rounds)
        self._sampled += sum(each.seconds for each in turns.values())
        return turns

    @property
    def is_full(self) -> bool:
        """A rung that remembers may keep every input and answer, so it gets only so many."""
        grown = psutil.Process().memory_info().rss - self._resident
        return self._supply != "one input" and grown > _MOST_REMEMBERED

    def prepare_seconds(self, name: str) -> float:
        self._announce(SETUP)
        arguments = self._inputs.fresh()
        self._announce(name)
        start = time.perf_counter()
        ready(self._ladder.rungs[name], arguments)
        return time.perf_counter() - start

    def _build(self) -> None:
        """Rungs that only read share one input, so none has more luck with its alignment."""
        start = time.perf_counter()
        self._announce(SETUP)
        self._inputs = Inputs(self._ladder.setup, self._n, self._seed)
        self._shared: dict[str, Arguments] = {}
        for name in self._sharing:
            rung = self._ladder.rungs[name]
            self._shared[name] = self.arguments(name) if rung.prepare else self._inputs.original
        self._building, self._sampled = time.perf_counter() - start, 0.0


def ready(rung: Rung, arguments: Arguments) -> Arguments:
    """The rung's own arguments. JAX makes them in the background, which must not be timed."""
    arguments = rung.prepared(arguments)
    if jax := sys.modules.get("jax"):
        jax.block_until_ready([each for each in arguments if not isinstance(each, list)])
    return arguments
