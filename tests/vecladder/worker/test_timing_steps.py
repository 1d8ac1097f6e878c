import gc
import time
import weakref

import numpy as np
import pytest

from tests.command_line import FAST, HEADER, LOOP, vecladder, write_ladder
from vecladder.load.ladder import Ladder, Rung
from vecladder.measure import supply
from vecladder.measure.supply import RungToTime
from vecladder.plan import timing
from vecladder.plan.check_and_time import check_and_time
from vecladder.report import ranking
from vecladder.results.store import read_results
from vecladder.settings import Settings
from vecladder.worker import timing_steps as steps
from vecladder.worker.bench import Bench

SETTINGS = Settings(sizes=(100,), budget=0.05, quick=True)


def setup(n, rng):
    return rng.random(n)


def ladder(*rungs, setup=setup):
    rungs = (Rung("loop", lambda x: np.array([2 * value for value in x])), *rungs)
    return Ladder("ladder", setup, {rung.name: rung for rung in rungs})


def timed(ladder, processes=1):
    benches = [Bench(ladder, SETTINGS) for _ in range(processes)]
    return check_and_time(benches, ladder.outline(), SETTINGS)


def test_preparing_is_timed_apart():
    def slowly(x):
        time.sleep(0.002)
        return {"values": x}

    prepared = Rung("prepared", lambda held: 2 * held["values"], prepare=slowly)
    loop, rung = timed(ladder(prepared)).rungs
    assert rung.points[0].prepare_seconds >= 0.002 and loop.points[0].prepare_seconds is None


@pytest.mark.parametrize(("changes", "preparations"), [(False, 1), (True, 3)])
def test_a_rung_that_changes_what_was_prepared_gets_it_anew(changes, preparations):
    bench = Bench(ladder(Rung("rung", sum, prepare=np.copy)), SETTINGS)
    steps.start_sampling(bench, 10, [RungToTime("rung", changes, 0.0)], "one input", ())
    given = [bench.sampler.supplier.arguments("rung")[0] for _ in range(3)]
    assert len(set(map(id, given))) == preparations


def test_a_large_input_is_held_by_one_process(monkeypatch):
    def processes():
        return len(timed(ladder(Rung("fast", lambda x: 2 * x)), 3).rungs[1].points[0].samples)

    assert processes() == 3
    monkeypatch.setattr(timing, "LARGE_INPUT", 800)
    assert processes() == 1


def test_a_released_input_is_freed_at_once():
    bench = Bench(ladder(), SETTINGS)
    gc.disable()
    try:
        steps.start_sampling(bench, 10, [RungToTime("loop", False, 0.0)], "one input", ())
        held = weakref.ref(bench.sampler.supplier)
        steps.stop_sampling(bench)
        assert held() is None
    finally:
        gc.enable()


def test_a_rung_that_keeps_every_input_fills_the_process(monkeypatch):
    kept = []
    monkeypatch.setattr(supply, "_MOST_CACHED_BYTES", 50_000_000)
    bench = Bench(ladder(Rung("keeps", lambda x: kept.append(np.ones(5_000_000)))), SETTINGS)
    steps.start_sampling(bench, 10, [RungToTime("keeps", False, 1.0)], "new inputs", ())
    assert steps.sample(bench, ["keeps"], 3)[1]


def test_a_rung_that_goes_wrong_in_any_process_loses_its_times():
    class LastProcess(Bench):
        def run(self, step, *args):
            tired[0] = step is not steps.start_sampling
            try:
                return super().run(step, *args)
            finally:
                tired[0] = False

    tired = [False]
    both = ladder(Rung("tires", lambda x: 2 * x + tired[0]))
    benches = [Bench(both, SETTINGS), LastProcess(both, SETTINGS)]
    _, rung = check_and_time(benches, both.outline(), SETTINGS).rungs
    assert (rung.verdict, rung.points) == ("disagree", [])


class Deferred:
    def __init__(self, x):
        self.x = x

    def __array__(self, dtype=None, copy=None):
        time.sleep(0.002)
        return 2 * self.x


def test_work_that_waits_until_the_result_is_read_is_in_the_time():
    rung = timed(ladder(Rung("deferred", Deferred))).rungs[1]
    assert min(rung.points[0].samples[0]) >= 0.002


def test_the_shared_faults(shared, tmp_path):
    vecladder("run", shared / "faults/timing", "--quick", "--memory", 1, "--out", tmp_path)
    faults = {each.name: each for each in read_results(tmp_path / "results.json").ladders}
    sizes = {name: [point.n for point in each.rungs[-1].points] for name, each in faults.items()}
    assert sizes["one_pause"] == [1000, 100_000]
    assert sizes["goes_wrong_later"] == []
    assert sizes["column_view"] == [10, 100, 10_000]
    for name, rung in [("cached_groups", "prebuilt"), ("remembers", "remembered")]:
        assert any("got a new input" in note and rung in note for note in faults[name].notes)
    assert ranking.advised(faults["slower_but_uncapped"]).name == "loop"


def test_files_that_are_named_like_standard_modules_do_not_replace_ours(tmp_path):
    write_ladder(tmp_path, "", name="fractions.py")
    prepare = "PREPARE = {'fast': lambda x: x.copy()}"
    file = write_ladder(tmp_path, HEADER, LOOP, FAST, prepare, name="statistics.py")
    done = vecladder("run", file, "--quick", "--sizes", 10, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stdout
