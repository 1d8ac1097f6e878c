"""The rounds and their statistics, on a fake clock."""

import math
import random

import pytest

from vecladder.measure import sampling
from vecladder.measure.sampling import Entrant, Race
from vecladder.measure.schedule import TIGHT, rounds_for, sample_until_tight
from vecladder.measure.statistics import comparison, half_width, paired_ratio, typical_time


@pytest.fixture(autouse=True)
def no_real_threads(monkeypatch):
    monkeypatch.setattr(sampling, "busy_threads", set)
    monkeypatch.setattr(sampling, "wait_for_rest", lambda except_for: set())


class Machine:
    """A clock that moves only when a rung runs, with drift, jitter and interruptions."""

    def __init__(self, seed=0, jitter=0.0, drift=0.0, interruptions=0.0):
        self.now, self.log, self._random = 0.0, [], random.Random(seed)
        self._jitter, self._drift, self._interruptions = jitter, drift, interruptions

    def __call__(self):
        return self.now

    def rung(self, name, seconds, **options):
        def call():
            self.log.append(name)
            noise = self._drift * math.sin(self.now) + self._random.gauss(0, self._jitter)
            self.now += seconds * math.exp(noise)
            self.now += 0.02 * (self._random.random() < self._interruptions)

        return Entrant(name, call, tuple, **options)

    def race(self, *entrants):
        return Race(list(entrants), clock=self, order=self._random)

    def speedup(self, slowdown, budget=5.0):
        races = [self.race(self.rung("a", 0.01), self.rung("b", 0.01 * slowdown)) for _ in range(3)]
        samples = sample_until_tight([race.run for race in races], 2, budget, self)
        return paired_ratio(samples["a"], samples["b"])


def noisy(seed):
    return Machine(seed, jitter=0.05, drift=0.3, interruptions=0.1)


def test_identical_rungs_are_not_called_different_and_the_interval_covers_the_truth():
    speedups = [noisy(seed).speedup(1.0) for seed in range(100)]
    assert sum(comparison(speedup) != "no clear difference" for speedup in speedups) <= 1
    assert sum(speedup.low <= 1 <= speedup.high for speedup in speedups) >= 90


def test_a_slowdown_of_a_tenth_is_caught():
    assert sum(comparison(noisy(seed).speedup(1.1)) == "slower" for seed in range(100)) >= 95


def test_sampling_stops_when_tight_and_otherwise_at_the_budget():
    quiet, wild = Machine(jitter=0.001), Machine(jitter=0.8)
    assert half_width(quiet.speedup(2.0)) <= TIGHT and quiet.now < 2
    assert half_width(wild.speedup(2.0)) > TIGHT and 5 <= wild.now < 5.6


def test_each_round_holds_every_rung_in_a_new_order():
    machine = Machine()
    race = machine.race(*(machine.rung(name, 0.01) for name in "abc"))
    machine.log.clear()
    race.run(30, 30, 0)
    rounds = {"".join(machine.log[i : i + 3]) for i in range(0, 90, 3)}
    assert len(rounds) > 3 and all(sorted(order) == list("abc") for order in rounds)


def test_a_slow_rung_leaves_after_its_share_and_the_others_go_on():
    machine = Machine()
    _, most = rounds_for({"slow": 0.2, "fast": 0.01}, budget=2, processes=1)
    slow = machine.rung("slow", 0.2, most_rounds=most["slow"])
    samples = machine.race(slow, machine.rung("fast", 0.01)).run(1, 40, 100)
    assert (len(samples["slow"]), len(samples["fast"])) == (5, 40)


def test_copies_are_outside_the_time_and_lazy_work_is_inside():
    machine = Machine()

    def fresh():
        machine.now += 1
        return ()

    def lazy():
        machine.now += 0.01
        yield

    samples = machine.race(Entrant("lazy", lazy, fresh, copy_bytes=8)).run(3, 3, 0)
    assert samples["lazy"] == pytest.approx([0.01] * 3)


def test_processes_that_differ_widen_the_interval():
    estimate = typical_time([[1.0] * 50, [1.1] * 50, [0.9] * 50])
    assert estimate.low < 0.9 and estimate.high > 1.1


def test_one_call_has_no_interval():
    speedup = paired_ratio([[4.0]], [[0.9, 1.0, 1.1], [1.0, 1.0]])
    assert (round(speedup.value, 1), speedup.low, comparison(speedup)) == (4.0, None, "faster")
    assert comparison(paired_ratio([[1.2]], [[1.0]])) == "no clear difference"
