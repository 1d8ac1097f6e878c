"""A rung that misbehaves is that rung's failure, and the others still finish."""

import os
import signal
import subprocess
import time

import psutil
import pytest

from tests.command_line import COMMAND, FAST, HEADER, LOOP, check, csv_rows, vecladder, write_ladder
from vecladder.results.store import read_results

FAULTS = {
    "raises": ("raise KeyError('oops')", "KeyError"),
    "exits": ("raise SystemExit(0)", "SystemExit"),
    "hangs": ("while True: pass", "did not return within 2 s"),
    "crashes": ("import ctypes; ctypes.string_at(0)", "Segmentation fault"),
    "swells": ("return [np.ones(10**7) for _ in range(10**3)]", "more than 400 MB"),
}


def test_each_fault_is_its_own_rungs_with_the_users_traceback(tmp_path):
    faulty = [f"def {name}(x):\n    {body}" for name, (body, _) in FAULTS.items()]
    file = write_ladder(tmp_path, HEADER, LOOP, *faulty, FAST)
    status, ladder = check(file, "--timeout", 2, "--memory", 0.4, "--sizes", "3,50")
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


def test_a_reference_that_always_raises_fails_and_proves_nothing(tmp_path):
    status, ladder = check(write_ladder(tmp_path, HEADER, "def loop(x): return 1 / 0", FAST))
    assert (status, ladder["verdicts"]) == (1, {"loop": "error", "fast": "inconclusive"})


def test_a_file_that_hangs_on_import_cannot_be_run(tmp_path):
    status, ladder = check(write_ladder(tmp_path, "while True: pass"), "--timeout", 0.5)
    assert status == 2 and "while loading" in ladder["problem"]


def gone(pid):
    deadline = time.monotonic() + 10
    while time.monotonic() < deadline:
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.02)
    return False


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_keeps_what_was_finished_and_leaves_no_process(tmp_path, ending):
    waits = f"""
        import os, pathlib, subprocess, time
        def waits(x):
            child = subprocess.Popen(["sleep", "60"])
            pathlib.Path({str(tmp_path / "part")!r}).write_text(f"{{os.getpid()}} {{child.pid}}")
            os.rename({str(tmp_path / "part")!r}, {str(tmp_path / "pids")!r})
            time.sleep(60)
    """
    write_ladder(tmp_path, HEADER, LOOP, FAST, name="a.py")
    write_ladder(tmp_path, HEADER, LOOP, waits, name="b.py")
    with subprocess.Popen(
        [*COMMAND, "run", ".", "--quick", "--sizes", "5", "--out", "out"],
        cwd=tmp_path,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        while not (tmp_path / "pids").exists() and run.poll() is None:
            time.sleep(0.02)
        os.kill(run.pid, ending)
        assert b"Traceback" not in run.communicate()[1]
    results = read_results(tmp_path / "out/results.json")
    assert not results.complete and results.ladders[0].rungs[1].points
    assert all(gone(int(pid)) for pid in (tmp_path / "pids").read_text().split())
