"""A rung bound to its input, for the timers of asv and pytest-benchmark."""

from vecladder.check.outputs import argument_tree, digest
from vecladder.containers import computed, is_lazy
from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Rung
from vecladder.measure.calls import observed_call, prepared_arguments


class BoundCall:
    """A call that takes no arguments. Making one runs the rung once, so that it is compiled."""

    def __init__(self, rung: Rung, inputs: Inputs) -> None:
        self._rung, self._inputs = rung, inputs
        self._arguments = prepared_arguments(rung, inputs.fresh())
        before = digest(argument_tree(self._arguments))

        def first_call(*arguments: object) -> object:
            result = rung.call(*arguments)
            self._lazy = is_lazy(result)
            return result

        call = observed_call(first_call, self._arguments)
        self.seconds = call.seconds - call.compile_seconds
        after = digest(argument_tree(self._arguments))
        self.changes_arguments = inputs.used_up_by_a_call or before != after

    def reset(self) -> None:
        """Give a rung that changes its arguments new ones. Call it before every timed call."""
        if self.changes_arguments:
            self._arguments = prepared_arguments(self._rung, self._inputs.fresh())

    def __call__(self) -> object:
        result = self._rung.call(*self._arguments)
        return computed(result) if self._lazy else result
