"""The rounds and their statistics, on a fake clock."""

import itertools
import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from vecladder.measure import sampling
from vecladder.measure.sampling import CallTimer, Sampler
from vecladder.measure.schedule import TIGHT, Schedule
from vecladder.measure.statistics import (
    clearly_faster,
    half_width,
    is_unstable,
    measurements,
    paired_ratio,
    speed_verdict,
    speedup,
    typical_time,
)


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

        return CallTimer(name, call, tuple, **options)

    def sampler(self, *timers):
        return Sampler(list(timers), clock=self, order=self._random)

    def times(self, budget=5.0, longest=5.0, processes=3, **seconds):
        def visit():
            sampler = self.sampler(*(self.rung(name, each) for name, each in seconds.items()))
            return lambda names, rounds: (sampler.run(names, rounds), False)

        return Schedule(seconds, budget, longest, self).run([visit() for _ in range(processes)])

    def speedup(self, slowdown, **limits):
        times = self.times(a=0.01, b=0.01 * slowdown, **limits)
        return speedup(times["b"], over=times["a"])


def count(measurement):
    return sum(map(len, measurement.samples))


def noisy(seed):
    return Machine(seed, jitter=0.05, drift=0.3, interruptions=0.1)


def test_identical_rungs_are_not_called_different_and_the_interval_covers_the_truth():
    speedups = [noisy(seed).speedup(1.0) for seed in range(100)]
    assert sum(speed_verdict(speedup) != "no clear difference" for speedup in speedups) <= 1
    assert sum(speedup.low <= 1 <= speedup.high for speedup in speedups) >= 90


def test_a_slowdown_of_a_tenth_is_caught():
    assert sum(speed_verdict(noisy(seed).speedup(1.1)) == "slower" for seed in range(100)) >= 95


def test_time_goes_to_what_is_in_doubt():
    def seconds(jitter, slowdown):
        machine = Machine(jitter=jitter)
        machine.speedup(slowdown, budget=3, longest=9)
        return machine.now

    assert half_width(Machine(jitter=0.001).speedup(2.0)) <= TIGHT
    assert seconds(0.001, 2.0) < 1  # tight
    assert 1 <= seconds(0.08, 2.0) < 1.5  # decided
    assert 3 <= seconds(0.15, 1.0) < 3.5  # too close to call
    assert 9 <= seconds(1.0, 2.0) < 11  # unstable


def test_each_round_holds_every_rung_in_a_new_order():
    machine = Machine()
    sampler = machine.sampler(*(machine.rung(name, 0.01) for name in "abc"))
    machine.log.clear()
    sampler.run("abc", 30)
    rounds = {"".join(machine.log[i : i + 3]) for i in range(0, 90, 3)}
    assert len(rounds) > 3 and all(sorted(order) == list("abc") for order in rounds)


def test_a_slow_rung_leaves_after_its_share_and_the_others_go_on():
    times = Machine().times(budget=1, longest=3, slow=0.5, fast=0.001)
    assert count(times["slow"]) == 3 and count(times["fast"]) >= 24


def test_a_slow_rung_stays_while_it_is_unsteady():
    times = Machine(jitter=0.15).times(budget=1, longest=10, slow=0.2, fast=0.001)
    assert count(times["slow"]) > 3
    assert not is_unstable(speedup(times["fast"], over=times["slow"]))


def test_a_full_process_ends_the_sampling():
    machine = Machine()
    sampler = machine.sampler(machine.rung("a", 0.01))
    times = Schedule("a", 5, 5, machine).run(
        [lambda names, rounds: (sampler.run(names, rounds), True)]
    )
    assert count(times["a"]) == 3


def test_copies_are_outside_the_time_and_lazy_work_is_inside():
    machine = Machine()

    def fresh():
        machine.now += 1
        return ()

    def lazy():
        machine.now += 0.01
        yield

    samples = machine.sampler(CallTimer("lazy", lazy, fresh, copy_bytes=8)).run(["lazy"], 3)
    assert samples["lazy"].samples == pytest.approx([0.01] * 3)


def test_processes_that_differ_widen_the_interval():
    estimate = typical_time([[1.0] * 50, [1.1] * 50, [0.9] * 50])
    assert estimate.low < 0.9 and estimate.high > 1.1


@pytest.mark.parametrize("count", [14, 41, 500])
def test_a_time_and_its_interval_are_those_of_scipys_trimmed_t_test(count):
    logarithms = np.random.default_rng(count).standard_t(2, count)
    theirs = stats.ttest_ind(logarithms, np.zeros(count), trim=0.35, equal_var=False)
    ours = typical_time([np.exp(logarithms)])
    assert math.log(ours.value) == pytest.approx(stats.trim_mean(logarithms, 0.35))
    assert np.log([ours.low, ours.high]) == pytest.approx(theirs.confidence_interval())


def test_one_call_has_no_interval():
    times = measurements({"once": [[4.0]], "often": [[0.9, 1.0, 1.1], [1.0, 1.0]], "near": [[1.2]]})
    ratio = speedup(times["often"], over=times["once"])
    assert (round(ratio.value, 1), ratio.low, speed_verdict(ratio)) == (4.0, None, "faster")
    assert not clearly_faster(times["often"], than=times["near"])


def test_a_few_disturbed_rounds_do_not_stand_for_a_rung_that_went_on():
    times = measurements({"slow": [[1.0] * 3], "fast": [[0.03] * 3 + [0.01] * 50]})
    assert speedup(times["fast"], over=times["slow"]).value == pytest.approx(100)


def test_times_follow_the_paired_ratio_when_the_machine_changes_speed():
    machine = [1.0] * 9 + [2.0] * 9
    a, b = [[*machine, 1.0, 1.0]], [[1.1 * each for each in [*machine, 2.0, 2.0]]]
    times = measurements({"a": a, "b": b})
    assert typical_time(b).value / typical_time(a).value > 1.3
    assert times["b"].seconds.value / times["a"].seconds.value == pytest.approx(1.1)
    assert paired_ratio(b, a).value == pytest.approx(1.1)


@given(st.lists(st.lists(st.floats(1e-7, 10), min_size=1, max_size=30), min_size=2, max_size=4))
def test_any_speedup_is_the_quotient_of_the_two_times(rungs):
    times = measurements({str(i): [samples] for i, samples in enumerate(rungs)})
    for one, other in itertools.permutations(times.values(), 2):
        ratio = speedup(one, over=other)
        assert ratio.value == other.seconds.value / one.seconds.value
        assert ratio.low is None or ratio.low <= ratio.value <= ratio.high
        assert clearly_faster(one, other) == (speed_verdict(speedup(other, over=one)) == "slower")
