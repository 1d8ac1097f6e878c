"""A rung that misbehaves is that rung's failure, and the others still finish."""

import os
import subprocess
import sys
from contextlib import closing

import pytest

from tests.command_line import COMMAND, FAST, HEADER, LOOP, check, csv_rows, vecladder, write_ladder
from tests.vecladder.worker import steps
from tests.vecladder.worker.interrupting import HANG, all_ended, press_ctrl_c, run_until_it_hangs
from vecladder.errors import RungFailed
from vecladder.results.store import read_results
from vecladder.settings import Settings
from vecladder.worker.manager import Worker

FAULTS = {
    "raises": ("raise KeyError('oops')", "KeyError"),
    "exits": ("raise SystemExit(0)", "SystemExit"),
    "hangs": ("while True: pass", "did not return within 2 s"),
    "crashes": ("import os; os.abort()", "crashed the interpreter"),
    "latin1": (r"raise ValueError('gr\udcf6\udcdfe \u00e9')", r"gr\udcf6\udcdfe é"),
    "swells": ("return [np.ones(10**7) for _ in range(10**3)]", "more than 100 MB"),
}


def test_each_fault_is_its_own_rungs_with_the_users_traceback(tmp_path):
    faulty = [f"def {name}(x):\n    {body}" for name, (body, _) in FAULTS.items()]
    file = write_ladder(tmp_path, HEADER, LOOP, *faulty, FAST)
    status, ladder = check(file, "--timeout", 2, "--memory", 0.1, "--sizes", "3,50")
    assert status == 1
    assert ladder["verdicts"] == {"loop": "agree", "fast": "agree"} | dict.fromkeys(FAULTS, "error")
    for name, (_, summary) in FAULTS.items():
        failure = ladder["rungs"][name]["failure"]
        assert summary in failure["summary"]
        assert f"in {name}" in failure["traceback"] and "attempt.py" not in failure["traceback"]


def test_a_crash_is_blamed_on_no_bystander(tmp_path):
    delayed = """
        import os
        _poisoned = []
        def poisons(x):
            _poisoned.append(x)
            if len(_poisoned) > 1:
                os.abort()
            return 2 * x
        def bystander(x):
            if _poisoned:
                os.abort()
            return 2 * x
    """
    _, ladder = check(write_ladder(tmp_path, HEADER, LOOP, delayed), "--sizes", 3)
    assert ladder["verdicts"] == {"loop": "agree", "poisons": "error", "bystander": "agree"}


def test_a_rung_that_fails_while_it_is_timed_loses_its_figures(tmp_path):
    tires = """
        import itertools, os
        _calls = itertools.count()
        def tires(x):
            if len(x) == 77 and next(_calls) > 20:
                os._exit(3)
            return 2 * x
    """
    file = write_ladder(tmp_path, HEADER, LOOP, tires, FAST)
    done = vecladder("run", file, "--quick", "--sizes", "9,77", "--out", tmp_path)
    rows = csv_rows(tmp_path)
    assert (done.returncode, rows["tires", 9]["verdict"], rows["tires", 9]["speedup"]) == (
        1,
        "error",
        "",
    )
    assert rows["fast", 77]["speedup"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_ends_with_its_own_status_and_speaks_for_nobody(tmp_path):
    forks = """
        import os, sys
        def _status(end):
            if (child := os.fork()) == 0:
                end()
            return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        def exits(x):
            return (_status(lambda: sys.exit(7)) - 5) * x
        def raises(x):
            return (_status(lambda: 1 / 0) + 1) * x
        def returns(x):
            if child := os.fork():
                os.waitpid(child, 0)
                return 2 * x
        def wrong(x):
            return 3 * x
    """
    _, ladder = check(write_ladder(tmp_path, HEADER, LOOP, forks), "--sizes", 3)
    right = dict.fromkeys(["loop", "exits", "raises", "returns"], "agree")
    assert ladder["verdicts"] == right | {"wrong": "disagree"}


def test_a_reference_that_always_raises_fails_and_proves_nothing(tmp_path):
    status, ladder = check(write_ladder(tmp_path, HEADER, "def loop(x): return 1 / 0", FAST))
    assert (status, ladder["verdicts"]) == (1, {"loop": "error", "fast": "inconclusive"})


def test_a_file_that_hangs_on_import_cannot_be_run(tmp_path):
    status, ladder = check(write_ladder(tmp_path, "while True: pass"), "--timeout", 0.5)
    assert status == 2 and "while loading" in ladder["problem"]


def test_what_a_rung_started_before_it_crashed_is_ended(tmp_path):
    strays = """
        import os, subprocess, sys
        def strays(x):
            child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
            with open(__file__ + ".pid", "w") as file:
                file.write(str(child.pid))
            os._exit(1)
    """
    file = write_ladder(tmp_path, HEADER, LOOP, strays)
    with closing(Worker(file, Settings())) as worker, pytest.raises(RungFailed, match="status 1"):
        worker.run(steps.call, "strays")
    assert all_ended(tmp_path / "mine.py.pid")


def test_one_step_can_have_a_shorter_timeout_and_the_worker_goes_on(tmp_path):
    naps = "import time\ndef naps(x):\n    time.sleep(0.5)\n    return 'rested'"
    with closing(Worker(write_ladder(tmp_path, HEADER, LOOP, naps), Settings())) as worker:
        with (
            pytest.raises(RungFailed, match=r"naps.*within 100 ms.*in naps"),
            worker.shorter_timeout(0.1),
        ):
            worker.run(steps.call, "naps")
        assert worker.run(steps.call, "naps") == "rested"


def test_printing_and_reading_do_not_reach_the_manager(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('hello', end='', flush=True)")
    talks = """
        import os, sys
        def talks(x):
            print("\\u03b8 \\udcf6" * 100_000)
            os.write(1, b"raw")
            return sys.stdin.read()
    """
    file = write_ladder(tmp_path, HEADER, LOOP, talks)
    path = {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    with closing(Worker(file, Settings(), environment=path)) as worker:
        assert worker.run(steps.call, "talks") == ""


@pytest.mark.parametrize("end", [press_ctrl_c, subprocess.Popen.terminate, subprocess.Popen.kill])
def test_an_interrupted_run_keeps_what_was_finished_and_leaves_no_process(tmp_path, end):
    write_ladder(tmp_path, HEADER, LOOP, FAST, name="a.py")
    write_ladder(
        tmp_path, HEADER, LOOP, HANG.format(name="waits", folder=str(tmp_path)), name="b.py"
    )
    command = [*COMMAND, "run", ".", "--quick", "--sizes", "5", "--out", "out"]
    with run_until_it_hangs(command, tmp_path, cwd=tmp_path) as run:
        end(run)
        assert b"Traceback" not in run.communicate()[1]
    assert run.returncode == 130 or end is not press_ctrl_c
    results = read_results(tmp_path / "out/results.json")
    assert not results.complete and results.ladders[0].rungs[1].points
    assert all_ended(tmp_path / "pids")
