"""A rung bound to its input, for the timers of asv and pytest-benchmark."""

from collections.abc import Callable

from vecladder.check.outputs import argument_tree, digest
from vecladder.containers import computed, is_lazy
from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Arguments, Function, Rung
from vecladder.measure.calls import observed_call, prepared_arguments
from vecladder.measure.new_inputs import new_seed, shuffled
from vecladder.measure.sampling import call_on_decoys


class BoundCall:
    """A call that takes no arguments. Making one runs the rung once, so that it is compiled."""

    def __init__(self, rung: Rung, inputs: Inputs) -> None:
        self._rung, self._inputs = rung, inputs
        self._decoy: Callable[[], Arguments] | None = None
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

    def use_decoys(self, setup: Function | None) -> None:
        """Have `reset` call the rung on other inputs: new ones from `setup`, or shuffled ones."""

        def decoy() -> Arguments:
            if setup:
                arguments = Inputs(setup, self._inputs.n, new_seed()).fresh()
            else:
                arguments = shuffled(self._inputs.fresh(), new_seed(), self._rung.call)
            return prepared_arguments(self._rung, arguments)

        self._decoy = decoy

    @property
    def needs_reset(self) -> bool:
        return self.changes_arguments or self._decoy is not None

    def reset(self) -> None:
        """Undo what a call has changed, or taught the processor. Call it before each timed call."""
        if self._decoy:
            call_on_decoys(self._rung.call, self._decoy)
        if self.changes_arguments:
            self._arguments = prepared_arguments(self._rung, self._inputs.fresh())

    def __call__(self) -> object:
        result = self._rung.call(*self._arguments)
        return computed(result) if self._lazy else result
