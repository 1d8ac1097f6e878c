"""Everything that runs a ladder's code, in steps small enough to be repeated after a crash.

A step is a method of `Bench`, or any importable function that takes a `Bench` first. The planner
hands steps to a `Runner`: a `Bench` itself, or a `Worker` that keeps one in another process.
"""

import functools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Concatenate, ParamSpec, Protocol, TypeVar

import numpy as np

from vecladder.check.trial import Trial, Trials
from vecladder.errors import RungFailed, one_line, user_traceback
from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Arguments, Ladder, Outline
from vecladder.measure.calls import SETUP, Announce
from vecladder.measure.memory import peak_bytes
from vecladder.measure.sampling import Entrant, Race
from vecladder.settings import Settings

_WORTH_NO_SPARE_CALL = 0.02

P = ParamSpec("P")
R = TypeVar("R")


class Runner(Protocol):
    def run(
        self, step: Callable[Concatenate["Bench", P], R], *args: P.args, **kwargs: P.kwargs
    ) -> R: ...


@dataclass(frozen=True)
class Entry:
    """What the check learned of a rung at one size."""

    name: str
    seconds: float
    changes_arguments: bool
    compiles: bool
    most_rounds: int


@dataclass(frozen=True)
class Footprint:
    peak_bytes: int | None
    seconds: float


class Bench:
    def __init__(
        self, ladder: Ladder, settings: Settings, announce: Announce = lambda name: None
    ) -> None:
        self.ladder, self._watch, self._seed = ladder, announce, settings.seed
        self.trials = Trials(ladder, settings, self.announce)
        self._running = SETUP
        self._warm: set[str] = set()
        self._inputs: Inputs | None = None
        self._race: Race | None = None

    def run(
        self, step: Callable[Concatenate["Bench", P], R], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        return step(self, *args, **kwargs)

    def outline(self) -> Outline:
        return self.ladder.outline()

    def work(self, n: int) -> dict[str, float]:
        with self.blaming():
            self.announce(SETUP)
            return {kind: float(amount(n)) for kind, amount in self.ladder.work.items()}

    def trial(self, n: int, seed: int, names: list[str]) -> Trial:
        trial = self.trials.run(n, seed, names)
        self._warm.update(trial.outcomes)
        return trial

    def line_up(self, n: int, entries: list[Entry]) -> None:
        """Make the input for size n and warm the rungs on it."""
        self._race = self._inputs = None  # the last size's input goes first
        with self.blaming():
            self.announce(SETUP)
            self._inputs = Inputs(self.ladder.setup, n, self._seed)
            self._race = Race([self._entrant(entry) for entry in entries], self.announce)
        self._warm.update(entry.name for entry in entries)

    def sample(
        self, fewest_rounds: int, most_rounds: int, seconds: float
    ) -> dict[str, list[float]]:
        assert self._race
        with self.blaming():
            return self._race.run(fewest_rounds, most_rounds, seconds)

    def footprint(self, name: str, changes_arguments: bool) -> Footprint:
        rung = self.ladder.rungs[name]
        with self.blaming(), np.errstate(all="ignore"):
            arguments = self._arguments(changes_arguments)
            self.announce(name)
            start = time.perf_counter()
            peak = peak_bytes(rung.call, arguments)
            return Footprint(peak, time.perf_counter() - start)

    def _entrant(self, entry: Entry) -> Entrant:
        assert self._inputs
        arguments = functools.partial(self._arguments, entry.changes_arguments)
        warm = entry.name in self._warm and not entry.compiles
        return Entrant(
            entry.name,
            self.ladder.rungs[entry.name].call,
            arguments,
            copy_bytes=self._inputs.bytes if entry.changes_arguments else None,
            most_rounds=entry.most_rounds,
            known_seconds=entry.seconds if warm and entry.seconds > _WORTH_NO_SPARE_CALL else None,
        )

    def _arguments(self, fresh: bool) -> Arguments:
        """Rungs that only read share one input, so none has more luck with its alignment."""
        assert self._inputs
        return self._inputs.fresh() if fresh else self._inputs.original

    def announce(self, name: str) -> None:
        self._running = name or self._running
        self._watch(name)

    @contextmanager
    def blaming(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            summary = f"raised {one_line(error)}"
            raise RungFailed(self._running, summary, user_traceback(error)) from None
        finally:
            self.announce("")
