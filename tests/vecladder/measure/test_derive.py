import threading

import numba
import numpy as np
import pytest

from vecladder.measure import threads
from vecladder.measure.derive import derive, set_limit_share
from vecladder.measure.idle import busy_threads, wait_for_rest
from vecladder.measure.memory import peak_bytes
from vecladder.measure.statistics import typical_time
from vecladder.results.model import Environment, LadderResult, Point, RungResult
from vecladder.settings import Settings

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


def test_the_share_is_of_the_limit_that_binds():
    machine = Environment("", 1, 1, "", "", {}, 0, 1, bytes_per_second=10, flops_per_second=100)
    point = rung("loop", lambda n: 4.0).points[0]
    set_limit_share(point, {"bytes": 10, "flops": 200}, machine)
    assert (point.limit, point.limit_share) == ("arithmetic", pytest.approx(0.5, rel=0.01))


def test_peak_memory_sees_numbas_temporaries():
    total = numba.njit(lambda n: np.ones(n).sum())
    total(1)
    assert peak_bytes(total, (1_000_000,)) == pytest.approx(8e6, rel=0.01)


@pytest.mark.parametrize(("loads", "chosen"), [([3, 20, 0, 0], None), ([100, 45, 50, 0], 2)])
def test_busy_cores_get_no_thread(monkeypatch, loads, chosen):
    monkeypatch.setattr(threads, "_own_cores", lambda: {0, 1, 2, 3})
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    monkeypatch.setattr(threads.psutil, "cpu_percent", lambda **_: loads)
    assert threads.with_free_cores(Settings())[0].threads == chosen
    assert threads.with_free_cores(Settings(threads=3))[0].threads == 3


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
