import threading

import numba
import numpy as np
import pytest

from vecladder.measure.derive import derive, set_limit_share, wins_with_prepare_from
from vecladder.measure.idle import busy_threads, wait_for_rest
from vecladder.measure.statistics import typical_time
from vecladder.results.model import LadderResult, Point, RungResult

SIZES = (10, 100, 1000, 10_000)


def rung(name, seconds, sizes=SIZES, spread=0.001, **fields):
    points = []
    for n in sizes:
        samples = [[seconds(n) * (1 + spread * ((i * len(name)) % 5 - 2)) for i in range(10)]]
        points.append(Point(n, samples, typical_time(samples), "loop"))
    return RungResult(name, verdict="agree", points=points, **fields)


def derived(*rungs):
    ladder = LadderResult("ladder", sizes=list(SIZES), rungs=list(rungs))
    derive(ladder)
    return ladder


def test_the_exponent_and_its_interval():
    exponent = derived(rung("loop", lambda n: 1e-9 * n**2)).rungs[0].exponent
    assert 1.99 < exponent.low <= 2 <= exponent.high < 2.01


def test_fixed_overhead_gives_no_exponent():
    def exponent(overhead):
        return derived(rung("loop", lambda n: overhead + 1e-9 * n)).rungs[0].exponent

    assert exponent(3e-6) is None  # the slope would be 0.3
    assert exponent(1e-7).value == pytest.approx(1, abs=0.05)


def test_a_cap_is_no_crossover():
    assert not derived(
        rung("loop", lambda n: 1.0), rung("fast", lambda n: 0.1, SIZES[:2])
    ).crossovers


def test_the_size_from_which_a_conversion_pays():
    loop, tensors = rung("loop", lambda n: 1e-6 * n), rung("tensors", lambda n: 1e-8 * n)
    for cost, size in [(0.0, 10), (5e-4, 1000), (1.0, None)]:
        for point in tensors.points:
            point.prepare_seconds = cost
        assert wins_with_prepare_from(tensors, loop) == size


def test_the_crossover_lies_between_measured_sizes():
    ladder = derived(rung("loop", lambda n: 1e-6 * n), rung("vector", lambda n: 3e-4))
    (crossing,) = ladder.crossovers
    assert (crossing.winner, crossing.after, crossing.by) == ("vector", 100, 1000)
    assert crossing.estimate == pytest.approx(300, rel=0.01)


def test_no_speedup_where_the_reference_did_not_run():
    ladder = derived(rung("loop", lambda n: 1.0, SIZES[:2]), rung("vector", lambda n: 0.1))
    speedups = [point.speedup and round(point.speedup.value) for point in ladder.rungs[1].points]
    assert speedups == [10, 10, None, None]


def test_compilation_is_repaid_against_the_best_rung_that_has_none():
    compiled = rung("jit", lambda n: 0.001, compile_seconds=2.0)
    derived(rung("loop", lambda n: 1.0), rung("vector", lambda n: 0.003), compiled)
    assert compiled.points[-1].calls_to_repay == pytest.approx(1000, abs=5)


def test_a_wide_interval_is_flagged():
    ladder = derived(rung("loop", lambda n: 1.0), rung("vector", lambda n: 0.1, spread=0.3))
    assert [each.points[0].unstable for each in ladder.rungs] == [False, True]


@pytest.mark.parametrize(
    ("work", "expected"),
    [
        ({"bytes": 1e9, "flops": 2e10}, ("arithmetic", pytest.approx(0.5, rel=0.01))),
        ({"bytes": 1e9, "flops": 1e9}, ("memory", pytest.approx(0.25, rel=0.01))),
        ({"bytes": 1e7}, (None, None)),  # fits in cache
        ({"bytes": 1e10}, (None, None)),  # faster than main memory
    ],
)
def test_the_share_is_of_the_limit_that_binds(work, expected):
    point = rung("loop", lambda n: 4.0).points[0]
    set_limit_share(point, work, limits=(1e9, 1e10))
    assert (point.limit, point.limit_share) == expected


@pytest.mark.skipif("sys.platform != 'linux'")
def test_a_spinning_thread_is_seen_and_waited_for():
    @numba.njit(nogil=True)
    def spin(flags):
        flags[1] = 1
        while not flags[0]:
            flags[2] = np.random.random()

    flags = np.zeros(3)
    spinner = threading.Thread(target=spin, args=(flags,))
    spinner.start()
    try:
        while not flags[1]:
            spinner.join(0.01)
        assert str(spinner.native_id) in wait_for_rest(except_for=set())
    finally:
        flags[0] = 1
        spinner.join()
    wait_for_rest(except_for=set())
    assert str(spinner.native_id) not in busy_threads()
