"""Everything that runs a ladder's code, in steps small enough to be repeated after a crash.

A step is a method of `Bench`, or any importable function that takes a `Bench` first. The planner
hands steps to a `Runner`: a `Bench` itself, or a `Worker` that keeps one in another process.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from vecladder.check.trial import Trial, Trials
from vecladder.errors import RungFailed, one_line, user_traceback
from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Ladder, Outline
from vecladder.measure.calls import SETUP, Announce, MakeArguments, arguments_for
from vecladder.measure.supply import SizeSampler
from vecladder.settings import Settings
from vecladder.vary.search import Search

P = ParamSpec("P")
R = TypeVar("R")


class Runner(Protocol):
    def run(
        self, step: Callable[Concatenate["Bench", P], R], *args: P.args, **kwargs: P.kwargs
    ) -> R: ...

    def shorter_timeout(self, seconds: float) -> AbstractContextManager[None]:
        """Meanwhile, each call that a step announces counts as hanging after `seconds`."""


class Bench:
    """One loaded ladder, and what its steps keep between them. `announce` tells a watcher."""

    def __init__(
        self, ladder: Ladder, settings: Settings, announce: Announce = lambda name: None
    ) -> None:
        self.ladder, self.settings, self._watch = ladder, settings, announce
        self.trials = Trials(ladder, settings, self.announce)
        self.search = Search(self.trials)
        self._running = SETUP
        self.warm: set[str] = set()
        """The rungs that this process has called."""
        self.sampler: SizeSampler | None = None
        """The size that is being timed."""

    def run(
        self, step: Callable[Concatenate["Bench", P], R], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        return step(self, *args, **kwargs)

    def shorter_timeout(self, seconds: float) -> AbstractContextManager[None]:
        return nullcontext()  # nothing can stop a call in the caller's own process

    def outline(self) -> Outline:
        return self.ladder.outline()

    def trial(self, n: int, seed: int, names: list[str]) -> Trial:
        trial = self.trials.run(n, seed, names)
        self.warm.update(trial.outcomes)
        return trial

    def inputs(self, n: int, seed: int | None = None) -> Inputs:
        """Run `setup`, by default on the seed of the settings."""
        self.announce(SETUP)
        return Inputs(self.ladder.setup, n, self.settings.seed if seed is None else seed)

    def argument_maker(self, name: str, make: MakeArguments) -> MakeArguments:
        """Gives what `make` does, prepared for that rung, and leaves the rung announced."""
        return partial(arguments_for, self.ladder.rungs[name], make, self.announce)

    def announce(self, name: str) -> None:
        self._running = name or self._running
        self._watch(name)

    @contextmanager
    def attributing_errors(self) -> Iterator[None]:
        """Turns any error into a `RungFailed` of whoever was announced last."""
        try:
            yield
        except (Exception, SystemExit) as error:
            summary = f"raised {one_line(error)}"
            raise RungFailed(self._running, summary, user_traceback(error)) from None
        finally:
            self.announce("")
