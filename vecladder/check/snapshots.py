"""Holding a function's output against one from another process, or from another library."""

import copy
import datetime
import numbers
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from vecladder.check.agreement import judge
from vecladder.check.attempt import Attempt, Case, Outputs, RungRaised
from vecladder.check.failures import describe_failure
from vecladder.check.outputs import Node, Opaque, leaves
from vecladder.check.reruns import NARROW, Rerun, all_reruns, rerun
from vecladder.check.trial import Trials, failure_from
from vecladder.errors import RungFailed
from vecladder.load.functions import ladder_of
from vecladder.load.ladder import Arguments, Function
from vecladder.results.model import Failure, Tolerance
from vecladder.settings import Settings

if TYPE_CHECKING:
    from vecladder.worker.bench import Bench

_PLAIN = (str, bytes, numbers.Number, np.generic, datetime.date, Opaque, type(None))


@dataclass
class Snapshot:
    """A rung's output as plain data, since the other process may define its classes otherwise."""

    n: int
    seed: int
    name: str
    outputs: Outputs
    reruns: dict[Rerun, Outputs | None] = field(default_factory=dict)


def take_snapshot(bench: "Bench", n: int, seed: int, name: str, noise: bool = False) -> Snapshot:
    try:
        with bench.trials.case(n, seed) as case:
            attempt = Attempt(bench.ladder.rungs[name], case)
            reruns = {which: rerun(attempt, which) if noise else None for which in all_reruns()}
    except RungRaised as error:
        failure = failure_from(error)
        raise RungFailed(name, failure.summary, failure.traceback) from None
    plain = {which: outputs and _plain(outputs) for which, outputs in reruns.items()}
    return Snapshot(n, seed, name, _plain(attempt.produced), plain)


def compare_with_snapshot(bench: "Bench", snapshot: Snapshot) -> Failure | None:
    """The snapshot is the reference. An inconclusive difference is no failure."""
    rung = bench.ladder.rungs[snapshot.name]
    try:
        with bench.trials.case(snapshot.n, snapshot.seed) as case:
            before = Attempt.recorded(replace(rung, name="the base"), case, snapshot.outputs)
            before.reruns = {**snapshot.reruns, NARROW: snapshot.reruns[("nudged", 0)]}
            now = Attempt(rung, case)
            now.outputs |= _plain(now.produced)
            failure = _difference(before, now)
    except RungRaised as error:
        failure = failure_from(error)
    return failure and replace(failure, n=snapshot.n, seed=snapshot.seed)


def compare_once(
    reference: Function, rewrite: Function, arguments: Arguments, tolerance: Tolerance | None = None
) -> Failure | None:
    """The rule of agreement, on one input and with no further trials."""
    ladder = ladder_of({"ours": reference, "theirs": rewrite}, args=arguments)
    case: Case
    with Trials(ladder, Settings(tolerance=tolerance), lambda name: None).case(1, 0) as case:
        return _difference(*(Attempt(rung, case) for rung in ladder.rungs.values()))


def _difference(reference: Attempt, rewrite: Attempt) -> Failure | None:
    finding = judge(reference, rewrite)
    return None if finding.agrees else describe_failure(finding, reference, rewrite, cause="")


def _plain(outputs: Outputs) -> Outputs:
    return {path: _without_objects(node) for path, node in outputs.items()}


def _without_objects(node: Node) -> Node:
    if any(leaf.values.dtype == object for leaf in leaves(node)):
        node = copy.deepcopy(node)
        for leaf in leaves(node):
            if leaf.values.dtype == object:
                np.frompyfunc(_as_data, 1, 1)(leaf.values, out=leaf.values)
    return node


def _as_data(value: Any) -> Any:
    from_a_library = type(value).__module__.partition(".")[0] in ("builtins", "pandas", "datetime")
    return value if from_a_library or isinstance(value, _PLAIN) else repr(value)
