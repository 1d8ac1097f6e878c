import numpy as np

from benchmarks.peers.match import Match, Peer
from benchmarks.peers.race import run_match


def test_a_peer_with_another_result_is_not_timed_and_its_target_is_not_met():
    peers = [Peer("right", np.sum, target=0.0), Peer("wrong", np.mean, target=0.0)]
    outcome = run_match(Match("sum", "ten", lambda rng: (rng.random(10),), sum, peers), budget=0.01)
    right, wrong = outcome.peers
    assert right.ratio and not right.failure
    assert wrong.failure and not wrong.ratio and not outcome.met
