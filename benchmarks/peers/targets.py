"""What counts as fast enough. These words appear only in the output of `make peers`."""

from benchmarks.peers.match import GOAL
from vecladder.results.model import MatchResult, PeerResult

FALLBACK = 2.0
"""What one match in ten may reach in place of the goal."""
_AT_THE_MEMORY_LIMIT = 1.25
_TINY_SECONDS = 5e-6


def reaches(match: MatchResult, goal: float = GOAL) -> bool:
    """Whether every target is reached, with `goal` in place of the general one."""
    return all(_reached(match, peer, goal) for peer in match.peers)


def _reached(match: MatchResult, peer: PeerResult, goal: float) -> bool:
    if peer.target is None:
        return True
    if not (peer.seconds and peer.ratio):
        return False
    if peer.target == GOAL:  # being at the memory limit counts too, but only for this target
        at_the_limit = (match.over_memory_limit or float("inf")) <= _AT_THE_MEMORY_LIMIT
        return at_the_limit or peer.ratio.value >= goal
    slack = _TINY_SECONDS if peer.target == 1 else 0  # "not behind" allows for the call itself
    return match.seconds.value <= peer.seconds.value / peer.target + slack
