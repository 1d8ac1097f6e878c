"""Faults in which one call affects another: a reused buffer, or a result that was left behind."""

from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from vecladder.check.agreement import judge
from vecladder.check.attempt import Attempt, Case, RungRaised
from vecladder.check.failures import describe_failure
from vecladder.check.outputs import digest, result_tree
from vecladder.check.pairing import identical
from vecladder.check.trial import Outcome, failure_from
from vecladder.containers import arrays_in, computed, map_arrays
from vecladder.load.call_graph import call_graph
from vecladder.load.ladder import Arguments, Rung
from vecladder.results.model import Failure

if TYPE_CHECKING:
    from vecladder.worker.bench import Bench

_REUSED = "its result lives in memory that its next call overwrites"


_LEFT_BEHIND = (
    "a result that another call left behind: it is right only just after the reference has run on "
    "the same input"
)


def after_other_calls(bench: "Bench", n: int, seed: int, names: list[str]) -> dict[str, Outcome]:
    """`names` are the reference and its rewrites. Calls on other data are made in between."""
    outcomes = {name: Outcome() for name in names}
    first, *rewrites = (bench.ladder.rungs[name] for name in names)
    with suppress(RungRaised), bench.trials.case(n, seed) as case:
        other_data = _other_data(case)
        reference = Attempt(first, case)
        reference_reuses = reference.cheap and _KeptResult(first, case, other_data).overwritten
        if reference_reuses:
            outcomes[first.name].note = _REUSED
        for rung in rewrites:
            outcome = outcomes[rung.name]
            if call_graph(rung.call).has_state and not bench.ladder.check.random:
                with suppress(RungRaised):
                    Attempt(first, other_data)
                _compare_again(reference, rung, outcome)
            kept = _KeptResult(rung, case, other_data)
            if kept.overwritten and not reference_reuses and not outcome.failure:
                outcome.blame(Failure(_REUSED, cause="a buffer that is reused; return a new array"))
            elif kept.is_a_view and not reference.changed:
                outcome.note = "its result is a view of its input, and changes with it"
    return outcomes


def _compare_again(reference: Attempt, rung: Rung, outcome: Outcome) -> None:
    try:
        attempt = Attempt(rung, reference.case)
    except RungRaised as error:
        return outcome.blame(failure_from(error), "error")
    if not (finding := judge(reference, attempt)).agrees:
        reference.again()
        again = attempt.again()
        cause = _LEFT_BEHIND if again and judge(reference, again).agrees else None
        outcome.blame(describe_failure(finding, reference, attempt, cause))


class _KeptResult:
    """A result as a caller would keep it, uncopied, while the rung is called on other data."""

    def __init__(self, rung: Rung, case: Case, other_data: Case) -> None:
        arguments = rung.prepared(case.fresh())
        case.announce(rung.name)
        try:
            result = computed(rung.call(*arguments))
        except Exception as error:
            raise RungRaised from error
        finally:
            case.announce("")
        self.is_a_view = any(
            np.may_share_memory(array, argument)
            for array in (result if isinstance(result, tuple) else [result])
            if isinstance(array, np.ndarray)  # a frame shares its columns only until one is written
            for argument in arrays_in(arguments)
        )
        before = result_tree(result)
        with suppress(RungRaised):
            Attempt(rung, other_data)
        self.overwritten = not identical(before, result_tree(result))


def _other_data(case: Case) -> Case:
    """Another seed's arguments; or if those are the same, these backwards and halved."""
    with suppress(Exception):
        other = case.with_seed(case.inputs.seed + 1)
        if digest(other.before) != digest(case.before):
            return other
    arguments: Arguments = map_arrays(case.fresh(), _backwards)
    return case.on(arguments)


def _backwards(array: np.ndarray) -> np.ndarray:
    if not array.ndim:
        return array
    flipped = np.flip(array).copy()
    return flipped / 2 if array.dtype.kind in "fc" else flipped
