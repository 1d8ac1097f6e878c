"""One match: every peer's result is checked against ours, then all are timed in the same rounds."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.built_in import ladders
from benchmarks.peers.match import GOAL, Arguments, Cell, Match, Peer
from vecladder.check.outputs import Node, result_tree
from vecladder.check.pairing import Mismatch, pairs
from vecladder.measure.limits import move_bytes
from vecladder.measure.sampling import Entrant
from vecladder.measure.schedule import sample_here
from vecladder.measure.statistics import paired_ratio, typical_time
from vecladder.results.model import MatchResult, PeerResult

_RTOL = 1e-9
_AT_THE_MEMORY_LIMIT = 1.2
_TINY_SECONDS = 5e-6
_OURS, _MOVING_BYTES = "numba_jit", "moving the bytes"


def run_match(match: Match, budget: float) -> MatchResult:
    arguments = match.inputs(np.random.default_rng(0))
    expected = result_tree(match.ours(*arguments))
    entrants = [_entrant(_OURS, match.ours, arguments)]
    peers = [PeerResult(peer.name, target=peer.target) for peer in match.peers]
    for peer, result in zip(match.peers, peers, strict=True):
        theirs = peer.prepare(*arguments)
        result.failure = _difference(expected, peer.finish(peer.call(*theirs)), peer.rtol or _RTOL)
        if not result.failure:
            entrants.append(_entrant(peer.name, peer.call, theirs))
    if match.bytes_read or match.bytes_written:
        words = np.ones(match.bytes_read // 8)
        entrants.append(_entrant(_MOVING_BYTES, move_bytes, (words, match.bytes_written, 1)))

    samples = _timed(entrants, budget)
    ours = samples[_OURS]
    for result in peers:
        if theirs_timed := samples.get(result.name):
            result.samples, result.seconds = theirs_timed[0], typical_time(theirs_timed)
            result.ratio = paired_ratio(theirs_timed, ours)
    outcome = MatchResult(match.kernel, match.case, ours[0], typical_time(ours), peers)
    if _MOVING_BYTES in samples:
        outcome.over_memory_limit = paired_ratio(ours, samples[_MOVING_BYTES]).value
    outcome.met = all(_target_met(peer, outcome.over_memory_limit) for peer in peers)
    return outcome


def run_cell(cell: Cell, budget: float) -> MatchResult:
    ladder = ladders()[cell.kernel]
    numpy = Peer("full_numpy", ladder.full_numpy, target=1.0)
    outcome = run_match(
        Match(cell.kernel, cell.case, cell.inputs, ladder.numba_jit, [numpy]), budget
    )
    outcome.sweep = True
    if theirs := outcome.peers[0].seconds:
        outcome.met |= outcome.seconds.value - theirs.value <= _TINY_SECONDS
    return outcome


def _entrant(name: str, call: Callable[..., Any], arguments: Arguments) -> Entrant:
    return Entrant(name, call, lambda: arguments)


def _timed(entrants: list[Entrant], budget: float) -> dict[str, list[list[float]]]:
    return {name: each.samples for name, each in sample_here(entrants, budget).items()}


def _difference(expected: Node, got: Any, rtol: float) -> str:
    """Integers must be equal, and floats within `rtol` of their array's largest value."""
    try:
        for pair in pairs(expected, result_tree(got), "result"):
            ours = pair.expected.values
            largest = (
                np.abs(ours[np.isfinite(ours)]).max(initial=0) if ours.dtype.kind == "f" else 0
            )
            if not np.allclose(pair.got, ours, rtol=0, atol=rtol * largest, equal_nan=True):
                return f"its {pair.path} is not ours"
    except Mismatch as mismatch:
        return f"its {mismatch.path} has another {mismatch.what}"
    return ""


def _target_met(peer: PeerResult, over_memory_limit: float | None) -> bool:
    if peer.target is None:
        return True
    if not peer.ratio:
        return False
    # The memory limit is the other way to the general goal, but not to a higher one.
    at_the_limit = over_memory_limit is not None and over_memory_limit <= _AT_THE_MEMORY_LIMIT
    return peer.ratio.value >= peer.target or (at_the_limit and peer.target <= GOAL)
