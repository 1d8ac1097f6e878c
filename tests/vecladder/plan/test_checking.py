"""Which sizes are tried, who is checked against whom, and what is timed."""

import math
import time
from collections import Counter

import numpy as np
import pytest

from tests.command_line import FAST, HEADER, LOOP, check, write_ladder
from vecladder import compare
from vecladder.load.functions import ladder_of
from vecladder.plan.check_and_time import check_and_time
from vecladder.plan.cost_model import CostModel
from vecladder.settings import Settings
from vecladder.worker.bench import Bench


def normal(n, rng):
    return (rng.normal(size=n),)


def right(x):
    return 2 * x


def wrong_past_500(x):
    return 2 * x + (len(x) > 500)


def checked_and_timed(functions, setup=normal, max_size=None, **options):
    ladder = ladder_of(functions, setup)
    ladder.max_size = max_size or {}
    settings = Settings(**{"sizes": (10, 1000), "budget": 0.05, "quick": True} | options)
    result = check_and_time([Bench(ladder, settings)], ladder.outline(), settings, repr)
    return result, {rung.name: rung for rung in result.rungs}


def test_the_smallest_failing_size_is_narrowed_down_and_nothing_wrong_is_timed():
    _, rungs = checked_and_timed({"loop": right, "wrong": wrong_past_500, "fast": right})
    # From between the probes 257 and 1000, three halvings are made however slow the machine.
    assert 500 < rungs["wrong"].failure.n <= 535 and rungs["wrong"].points == []
    assert [point.n for point in rungs["fast"].points if point.speedup] == [10, 1000]


def test_sizes_that_setup_or_the_reference_rejects_are_skipped_and_listed():
    def setup(n, rng):
        assert n != 2, "not two"
        return normal(n, rng)

    result, rungs = checked_and_timed(
        {"loop": lambda x: x[2], "fast": lambda x: x[2:3].sum()}, setup
    )
    assert result.skipped_sizes[2] == "setup raised AssertionError: not two"
    assert result.skipped_sizes[1].startswith("loop raised IndexError")
    assert rungs["fast"].verdict == "agree"


def test_past_the_references_largest_size_the_next_rung_stands_in():
    functions = {"loop": right, "middle": right, "top": right, "wrong": wrong_past_500}
    _, rungs = checked_and_timed(functions, max_size={"loop": 100})
    top = rungs["top"].at(1000)
    assert (top.checked_against, top.speedup) == ("middle", None)
    assert rungs["wrong"].failure.against == "middle"
    assert "MAX_SIZE" in rungs["loop"].stopped and not rungs["loop"].at(1000)


def test_a_wrong_stand_in_is_outvoted():
    functions = {"loop": right, "wrong": wrong_past_500, "a": right, "b": right}
    _, rungs = checked_and_timed(functions, max_size={"loop": 100})
    assert [rung.verdict for rung in rungs.values()] == ["agree", "disagree", "agree", "agree"]


def test_a_slow_rung_is_stopped_before_it_breaks_the_budget():
    def slow(x):
        time.sleep(2e-4 * len(x))
        return 2 * x

    _, rungs = checked_and_timed({"slow": slow, "fast": right}, sizes=(10, 100_000))
    assert [point.n for point in rungs["slow"].points] == [10]
    assert "n=100,000" in rungs["slow"].stopped and rungs["fast"].at(100_000)


def test_a_call_of_over_a_second_is_sampled_once_and_has_no_interval():
    calls = Counter()

    def slow(x):
        calls[len(x)] += 1
        time.sleep(1.01 * len(x) / 5000)
        return 2 * x

    options = {"budget": 0.5, "only_these_sizes": True, "timeout": math.inf}
    _, rungs = checked_and_timed({"slow": slow, "fast": right}, sizes=(5000,), **options)
    speedup = rungs["fast"].at(5000).speedup
    # The very first call may import something, and is no sample.
    assert calls[5000] == 2 and rungs["slow"].at(5000).seconds.low is None
    assert speedup.value > 1 and speedup.low is None


def test_a_rung_that_works_in_place_is_timed_on_fresh_arguments():
    def increment(x):
        assert x[0] == 0
        x += 1

    result = compare([increment, increment], lambda n, rng: np.zeros(n), [4], budget=0.05)
    assert list(result.verdicts.values()) == ["agree", "agree"]
    assert result.to_dataframe()["speedup"].notna().all()


def test_the_pace_follows_a_power_law():
    pace = CostModel()
    for n in (10, 30, 100):
        pace.record(n, 1e-6 * n**2)
    assert pace.expect(1000) == pytest.approx(1.0)


@pytest.mark.parametrize(
    ("body", "verdicts"),
    [
        (
            "def square(x): return x * x\n"
            "def loop(x): return sum(square(x))\n"
            "def fast(x): return square(x).sum()",
            {},
        ),
        (
            LOOP + FAST + "def off(x): return fast(x) + 1",
            {"loop": "agree", "fast": "agree", "off": "disagree"},
        ),
        (LOOP + "def half(x): return x / 2\ndef fast(x): return 4 * half(x)", {}),
    ],
    ids=["helper", "rung", "ambiguous"],
)
def test_a_function_that_rungs_call_is_judged_by_its_result(tmp_path, body, verdicts):
    status, ladder = check(write_ladder(tmp_path, HEADER, body), "--sizes", "3,9")
    assert ladder["verdicts"] == verdicts
    assert verdicts or (status == 2 and "__all__ = ['loop', 'fast']" in ladder["problem"])


def test_a_dispute_between_the_last_two_rungs_times_neither_at_that_size():
    functions = {"loop": right, "middle": right, "top": wrong_past_500}
    result, rungs = checked_and_timed(functions, max_size={"loop": 100})
    assert (rungs["top"].verdict, [point.n for point in rungs["middle"].points]) == (
        "disagree",
        [10],
    )
    assert "either could be" in result.skipped_sizes[1000]


def test_the_reference_settles_a_dispute_at_the_largest_size_in_its_reach():
    def wrong_past_300(x):
        return 2 * x + (len(x) > 300)

    functions = {"loop": right, "middle": wrong_past_300, "top": right}
    _, rungs = checked_and_timed(functions, max_size={"loop": 900})
    assert [rung.verdict for rung in rungs.values()] == ["agree", "disagree", "agree"]


def test_a_rung_that_runs_alone_is_timed_but_not_called_checked():
    result, rungs = checked_and_timed({"loop": right, "fast": right}, max_size={"loop": 100})
    assert rungs["fast"].at(1000).checked_against == "fast" and max(result.checked_sizes) <= 100
    assert result.notes == ["unchecked at n=1000: only one rung ran there"]


def test_agreement_at_two_elements_proves_nothing_if_the_reference_fails_beyond():
    _, rungs = checked_and_timed({"loop": lambda x: [0, 1, 2][len(x)], "fast": len})
    assert rungs["fast"].verdict == "inconclusive"


def test_a_jump_in_cost_is_not_taken_for_growth():
    pace = CostModel()
    for n, cost in ((100, 1e-5), (600, 6e-5), (1000, 1.0)):
        pace.record(n, cost)
    assert pace.expect(2000) == pytest.approx(2.0)
