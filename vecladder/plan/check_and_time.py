"""One ladder from start to end: check first, then time what agrees."""

from collections.abc import Callable, Sequence

from vecladder.load.ladder import Outline
from vecladder.load.rungs import ask_for_all
from vecladder.measure.derive import MachineLimits
from vecladder.plan.checking import Checking
from vecladder.plan.timing import Timing
from vecladder.profiling.for_report import add_code, add_line_shares
from vecladder.results.model import Failure, LadderResult
from vecladder.settings import Settings
from vecladder.worker.bench import Runner
from vecladder.worker.manager import Worker


def check_and_time(
    runners: Sequence[Runner],
    outline: Outline,
    settings: Settings,
    repeat: Callable[[Failure], str] = lambda failure: "",
    on_checked: Callable[[LadderResult], None] = lambda result: None,
    on_step: Callable[[str], None] = lambda step: None,
    isolated: Worker | None = None,
    limits: MachineLimits | None = None,
) -> LadderResult:
    """`on_checked` gets the result once it has its verdicts; it then fills with timings.

    `repeat` gives the command that shows a failure again.
    `isolated` is a process for the varied inputs, if the runner is the caller's own.
    """
    result = outline.result
    checking = Checking(runners[0], outline, settings, on_step)
    checking.run()
    _refuse_to_guess(result, outline.maybe_helpers)
    checking.vary(isolated)
    result.tolerance = settings.tolerance or result.tolerance
    _add_repeat_commands(result, repeat)
    on_checked(result)
    if settings.timing:
        add_code(runners[0], result)
        Timing(runners, result, settings, limits).run(checking, on_step)
        add_line_shares(runners[0], result)
        _add_repeat_commands(result, repeat)
    return result


def _refuse_to_guess(result: LadderResult, maybe_helpers: list[str]) -> None:
    """A function that others call is a rung if it agrees. If not, it is a helper or a bug."""
    reference, *rewrites = result.rungs
    differing = [rung.name for rung in rewrites if rung.verdict in ("disagree", "error")]
    if all(rung.verdict != "agree" for rung in rewrites):
        differing.insert(0, reference.name)
    if unclear := [name for name in differing if name in maybe_helpers]:
        names = [rung.name for rung in result.rungs]
        if len(names) > 2:  # of two, neither can be a helper
            raise ask_for_all(unclear, "another function calls it, and its result differs", names)


def _add_repeat_commands(result: LadderResult, repeat: Callable[[Failure], str]) -> None:
    for rung in result.rungs:
        if rung.failure and result.single_input:
            rung.failure.n = rung.failure.seed = None
        elif rung.failure and rung.failure.n:
            rung.failure.repeat = repeat(rung.failure)
