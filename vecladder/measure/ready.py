"""A rung bound to its input, for the timers of asv and pytest-benchmark."""

from contextlib import suppress

import joblib

from vecladder.containers import finished, is_lazy
from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Arguments, Rung


class ReadyCall:
    """Making one calls the rung once, so that compiling is behind it."""

    def __init__(self, rung: Rung, inputs: Inputs) -> None:
        self._rung, self._inputs = rung, inputs
        self._arguments = rung.prepared(inputs.fresh())
        before = _digest(self._arguments)
        result = rung.call(*self._arguments)
        self._lazy = is_lazy(result)
        finished(result)
        self.changes_arguments = before is None or before != _digest(self._arguments)

    def reset(self) -> None:
        """To be called before every call, outside the timing."""
        if self.changes_arguments:
            self._arguments = self._rung.prepared(self._inputs.fresh())

    def __call__(self) -> object:
        result = self._rung.call(*self._arguments)
        return finished(result) if self._lazy else result


def _digest(arguments: Arguments) -> str | None:
    with suppress(Exception):  # what refuses to be pickled raises what it likes
        return str(joblib.hash(arguments, "sha1"))
    return None
