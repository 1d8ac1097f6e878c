import numpy as np
import pytest

from benchmarks.peers.match import GOAL, Match, Peer
from benchmarks.peers.measure import run_match
from benchmarks.peers.targets import FALLBACK, reaches
from vecladder.results.model import Estimate, MatchResult, PeerResult


def test_a_peer_with_another_result_is_not_timed_and_its_target_is_not_met():
    peers = [Peer("right", np.sum, target=1e-9), Peer("wrong", np.mean, target=1e-9)]
    match = Match("sum", "ten", lambda rng: (rng.random(10),), lambda x: x[::-1].sum(), peers)
    outcome = run_match(match, budget=0.01)
    right, wrong = outcome.peers
    assert right.ratio.value == right.seconds.value / outcome.seconds.value
    assert wrong.failure and not wrong.ratio and not outcome.met


@pytest.mark.parametrize(
    ("theirs", "target", "over_the_limit", "goal", "fallback"),
    [
        (310, GOAL, None, True, True),
        (290, GOAL, 1.3, False, True),
        (190, GOAL, 1.3, False, False),
        (90, GOAL, 1.2, True, True),
        (500, 6, 1.0, False, False),
        (96, 1, None, True, True),
        (94, 1, 1.0, False, False),
        (1, None, None, True, True),
    ],
)
def test_targets_for_a_time_of_100_microseconds(theirs, target, over_the_limit, goal, fallback):
    peer = PeerResult("peer", [], Estimate(theirs * 1e-6), Estimate(theirs / 100), target)
    match = MatchResult("kernel", "case", [], Estimate(100e-6), [peer], over_the_limit)
    assert (reaches(match), reaches(match, FALLBACK)) == (goal, fallback)
