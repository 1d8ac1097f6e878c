"""Over generated results: no output contradicts itself, or advises against its own times."""

import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.vecladder.report.made_up import match, results
from tests.vecladder.report.shown import every_output, text_of, written
from vecladder.measure.derive import derive
from vecladder.measure.statistics import clearly_faster, is_unstable, speedup, typical_time
from vecladder.report.answer import answer
from vecladder.results.model import Estimate, LadderResult, Point, RungResult
from vecladder.units import duration

SIZES = [10, 100, 1000, 10_000]
UNITS = {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
NUMBER = r"[\d.,]+(?:e-\d+)?"
TIME = rf"{NUMBER} [mµn]?s\b"
ROUNDING = 0.016  # of three figures with three digits each
seeds = st.integers(0, 2**32).map(random.Random)


def value(text):
    number, _, unit = text.replace(",", "").partition(" ")
    return float(number) * UNITS.get(unit, 1)


def noisy(rng, seconds):
    """Calm, scattered or drifting samples, from one call to many."""
    scatter, drift = rng.choice([0.01, 0.01, 0.1, 0.8]), rng.choice([0, 0, 0.05])
    count = rng.choice([1, 5, 12, 40])
    return [[seconds * rng.lognormvariate(drift * place, scatter) for place in range(count)]]


def generated(rng):
    rungs = []
    for place in range(rng.randint(2, 5)):
        rung = RungResult(f"rung{'ABCDE'[place]}", verdict="agree")
        rung.hand_tuned = place > 1 and rng.random() < 0.3
        if rng.random() < 0.4:
            rung.compile_seconds, rung.first_call_seconds = 777.0 + place, 888.0
            rung.first_call = "compiled"
        overhead, per_item = 10 ** rng.uniform(-6, -3), 10 ** rng.uniform(-8, -5)
        for n in SIZES[: rng.choice([1, 2, 3, 4, 4, 4])]:
            samples = noisy(rng, overhead + n * per_item)
            rung.points.append(Point(n, samples, typical_time(samples), "rungA"))
        rungs.append(rung)
    ladder = LadderResult("kernel", sizes=SIZES, rungs=rungs, checked_sizes=SIZES)
    derive(ladder)
    for point in (point for rung in rungs for point in rung.points if point.speedup):
        point.speedup = Estimate(12345.0)  # format 1 stored ratios that its times do not give
    return ladder


def advised(ladder):
    name = re.match(r"(?:Use|Keep) (\w+)", answer(ladder))[1]
    return next(rung for rung in ladder.rungs if rung.name == name)


@settings(max_examples=15)
@given(seeds)
def test_each_ratio_is_the_quotient_of_its_times_and_compiling_has_one_cost(rng):
    ladder = generated(rng)
    row = rf"rung([A-E])(?: \(hand-tuned\))?(?: \| [^|]+ \| [\d,]+ \|)? ({TIME})(?:\W+({NUMBER})×)?"
    claim = rf"is ({NUMBER})× as fast as \w+ at n=[\d,]+: ({TIME}) against ({TIME})"
    for text in every_output(ladder):
        assert "12,300×" not in text and "888 s" not in text
        rows = re.findall(row, text)
        assert any(ratio for *_, ratio in rows)
        for letter, time, ratio in rows:
            if letter == "A":
                reference = value(time)
            elif ratio:
                assert value(ratio) == pytest.approx(reference / value(time), rel=ROUNDING)
        for ratio, fast, slow in re.findall(claim, text):
            assert value(ratio) == pytest.approx(value(slow) / value(fast), rel=ROUNDING)
        if cost := advised(ladder).compile_seconds:
            assert f"Compiling takes {duration(cost)}" in text


@settings(max_examples=300)
@given(seeds)
def test_the_advice_follows_the_one_rule(rng):
    ladder = generated(rng)
    said, best = answer(ladder), advised(ladder)
    rungs = {rung.name: rung for rung in ladder.rungs}
    assert not best.hand_tuned
    for other in (rung for rung in ladder.rungs if not rung.hand_tuned):
        behind = [clearly_faster(other.at(p.n), p) for p in best.points if other.at(p.n)]
        assert not all(behind)
        assert not (any(behind) and re.match(r"[^.]*(every size|no other)", said))
    for n, name in re.findall(r"at n=([\d,]+), (\w+) is faster", said):
        assert clearly_faster(rungs[name].at(value(n)), best.at(value(n)))
    for name, n in re.findall(rf"It is {NUMBER}× as fast as (\w+) at n=([\d,]+)", said):
        point, theirs = best.at(value(n)), rungs[name].at(value(n))
        assert not (point.unstable or is_unstable(speedup(point, over=theirs)))


@given(seeds)
def test_a_peers_ratio_is_the_quotient_of_its_times(rng):
    raced = match()
    for entrant in (raced, *raced.peers[:3]):
        (entrant.samples,) = noisy(rng, 10 ** rng.uniform(-5, -1))
        entrant.seconds = typical_time([entrant.samples])
    page, summary = written(results(matches=[raced]))
    for text in (text_of(page), summary):
        rows = re.findall(rf"({TIME})\W+({TIME})\W+({NUMBER})×", text)
        assert rows[0][0] == duration(min(peer.seconds.value for peer in raced.peers[:3]))
        for theirs, ours, ratio in rows:
            assert value(ratio) == pytest.approx(value(theirs) / value(ours), rel=ROUNDING)
