"""One match: every peer's result is checked against ours, then all are timed in the same rounds."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.peers.match import Arguments, Match, Peer
from benchmarks.peers.targets import reaches
from vecladder.check.snapshots import compare_once
from vecladder.measure.limits import STREAMS, move_bytes
from vecladder.measure.sampling import CallTimer
from vecladder.measure.schedule import sample_here
from vecladder.measure.statistics import speedup
from vecladder.results.model import MatchResult, PeerResult, Tolerance

_OURS = "numba_jit"
_CLEAR_LEAD = 1.25


def run_match(match: Match, budget: float) -> MatchResult:
    arguments = match.inputs(np.random.default_rng(0))
    timers = [_timer(_OURS, match.ours, arguments)]
    peers = [PeerResult(peer.name, target=peer.target) for peer in match.peers]
    for peer, result in zip(match.peers, peers, strict=True):
        result.failure = _failure(match.ours, peer, arguments)
        if not result.failure:
            timers.append(_timer(peer.name, peer.call, peer.prepare(*arguments)))
    words = np.ones(match.bytes_read // 8)
    moves = {f"moving the bytes in {count}": count for count in STREAMS if match.bytes_read}
    for name, streams in moves.items():
        timers.append(_timer(name, move_bytes, (words, match.bytes_written, streams)))

    times = sample_here(timers, budget)
    ours = times[_OURS]
    for result in peers:
        if timed := times.get(result.name):
            result.samples, result.seconds = timed.samples[0], timed.seconds
            result.ratio = speedup(ours, over=timed)
    outcome = MatchResult(match.kernel, match.case, ours.samples[0], ours.seconds, peers)
    if moves:
        outcome.over_memory_limit = ours.seconds.value / min(times[n].seconds.value for n in moves)
    outcome.met = reaches(outcome)
    return outcome


def run_sweep_match(match: Match, budget: float) -> MatchResult:
    """Like `run_match`, with eight times the budget if the result is close."""
    outcome = run_match(match, budget)
    if any(peer.ratio and peer.ratio.value < _CLEAR_LEAD for peer in outcome.peers):
        outcome = run_match(match, 8 * budget)
    outcome.sweep = True
    return outcome


def _timer(name: str, call: Callable[..., Any], arguments: Arguments) -> CallTimer:
    return CallTimer(name, call, lambda: arguments)


def _failure(ours: Callable[..., Any], peer: Peer, arguments: Arguments) -> str:
    def theirs(*given: Any) -> Any:
        return peer.finish(peer.call(*peer.prepare(*given)))

    tolerance = Tolerance(peer.tolerance, peer.tolerance) if peer.tolerance else None
    failure = compare_once(ours, theirs, arguments, tolerance)
    return failure.summary if failure else ""
