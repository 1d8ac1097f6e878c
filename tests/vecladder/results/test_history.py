import json
import math
import shutil
import statistics
import subprocess

import pytest

from vecladder.errors import UsageError
from vecladder.results.history import SAMPLES_A_PROCESS, read_history

NAME = "ladders.e_step.time_highest"
COLUMNS = ["result", "params", "version", "stats_q_25", "stats_q_75", "samples"]
DAY = 86_400_000


@pytest.fixture
def folder(tmp_path):
    timed = {"version": "today", "unit": "seconds", "kernel": "e_step", "rung": "highest", "n": 9}
    listed = {NAME: timed, "memory": timed | {"unit": "bytes"}, "version": 2}
    (tmp_path / "benchmarks.json").write_text(json.dumps(listed))
    return tmp_path


def record(folder, commit, day, seconds, spread=0.01, version="today", at="box", env="py3.11"):
    row = [None if seconds is None else [seconds], [], version]
    if seconds and not math.isnan(seconds):
        row += [[seconds * (1 - spread)], [seconds * (1 + spread)]]
    content = {"commit_hash": commit, "date": day * DAY, "env_name": env, "version": 2}
    content |= {"result_columns": COLUMNS, "results": {NAME: row, "memory": [[8.0], [], "today"]}}
    file = folder / at / f"{commit[:8]}-{env}.json"
    file.parent.mkdir(exist_ok=True)
    (file.parent / "machine.json").write_text("{}")
    file.write_text(json.dumps(content))
    return file


def test_times_come_oldest_first_and_memory_is_left_out(folder):
    record(folder, "aaa", 2, 0.5)
    record(folder, "bbb", 1, 8.0)
    history = read_history(folder)
    assert [(c.hash, c.subject, c.date) for c in history.commits] == [
        ("bbb", "", "1970-01-02"),
        ("aaa", "", "1970-01-03"),
    ]
    (series,) = history.series
    assert (series.kernel, series.rung, series.n, series.machine) == ("e_step", "highest", 9, "box")
    assert series.seconds == [8.0, 0.5]


def test_a_step_is_both_large_and_clear_of_the_scatter(folder):
    for day, (seconds, spread) in enumerate([(8, 0), (4, 0), (3.6, 0), (2.6, 0.5), (9, 0)]):
        record(folder, f"c{day}", day, seconds, spread)
    assert read_history(folder).series[0].steps == [1, 4]


@pytest.mark.parametrize(
    ("after", "steps"),
    [
        ([1.3, 1.28, 1.33, 1.3, 2.1], [1]),
        ([1.7, 1.7, 1.0, 1.7, 1.0], []),  # where the threads land
        ([1.1, 1.1, 1.1, 1.1, 1.1], []),
        ([1.7], []),  # one process proves nothing
    ],
)
def test_a_short_call_has_a_step_if_its_processes_agree(folder, after, steps):
    for day, factors in enumerate([[1.0, 1.02, 0.99, 1.6, 1.0], after]):
        file = record(folder, f"c{day}", day, 1e-4 * statistics.median(factors))
        content = json.loads(file.read_text())
        content["results"][NAME] += [
            [[1e-4 * f for f in factors for _ in range(SAMPLES_A_PROCESS)]]
        ]
        file.write_text(json.dumps(content))
    assert read_history(folder).series[0].steps == steps


def test_a_series_goes_on_when_only_the_kind_of_environment_changes(folder):
    record(folder, "a", 1, 1.0, env="virtualenv-py3.11-mlxtend--no-deps-numpy-THREADS2")
    record(folder, "b", 2, 1.0, env="vecladder-py3.11-THREADS2")
    (series,) = read_history(folder).series
    assert (series.machine, series.seconds) == ("box", [1.0, 1.0])


def test_a_users_own_benchmarks_are_read_too(folder):
    listed = {"suite.Sort.time_it": {"version": "v", "unit": "seconds"}, "version": 2}
    (folder / "benchmarks.json").write_text(json.dumps(listed))
    file = record(folder, "a", 1, 1.0)
    results = {"suite.Sort.time_it": [[0.5, 2.0], [["10", "20"]], "v"]}
    file.write_text(json.dumps(json.loads(file.read_text()) | {"results": results}))
    assert [(s.kernel, s.rung, s.n, s.seconds) for s in read_history(folder).series] == [
        ("suite.Sort", "time_it(10)", 0, [0.5]),
        ("suite.Sort", "time_it(20)", 0, [2.0]),
    ]


@pytest.mark.parametrize(
    "gap", [{"seconds": math.nan}, {"seconds": None}, {"seconds": 1.0, "version": "older"}]
)
def test_skipped_failed_and_outdated_results_are_gaps(folder, gap):
    record(folder, "a", 1, 8.0)
    record(folder, "b", 2, **gap)
    record(folder, "b", 2, 3.0, at="other")
    record(folder, "c", 3, 2.0)
    here, other = read_history(folder).series
    assert (here.seconds, here.steps) == ([8.0, None, 2.0], [2])
    assert (other.machine, other.seconds) == ("other", [None, 3.0, None])


def test_environments_are_named_by_what_differs(folder):
    record(folder, "a", 1, 1.0, env="py3.11-numpy2.2")
    record(folder, "a", 1, 2.0, env="py3.11-numpy2.3")
    assert [s.machine for s in read_history(folder).series] == ["box, numpy2.2", "box, numpy2.3"]


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_git_gives_the_subjects_and_the_order(folder, monkeypatch):
    def git(*arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", *who, *arguments], cwd=folder, text=True).strip()

    git("init", "-q")
    for day, subject in [(5, "First <b>"), (1, "Second, rebased ×")]:
        git("commit", "-q", "--allow-empty", "-m", subject)
        record(folder, git("rev-parse", "HEAD"), day, 1.0)
    assert [c.subject for c in read_history(folder).commits] == ["First <b>", "Second, rebased ×"]
    monkeypatch.setenv("PATH", "")
    assert [c.subject for c in read_history(folder).commits] == ["", ""]


def test_nothing_recorded_is_an_empty_history(tmp_path):
    assert read_history(tmp_path / "absent").series == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:40],
        lambda text: "[]",
        lambda text: "\udcff",
        lambda text: text.replace('"version": 2', '"version": 3'),
        lambda text: text.replace("commit_hash", "other"),
        lambda text: text.replace("[[1.5]", '[["fast"]'),
        lambda text: text.replace(str(DAY), str(10**30)),
    ],
)
def test_a_damaged_file_is_named(folder, damage):
    file = record(folder, "a", 1, 1.5)
    file.write_text(damage(file.read_text()), errors="surrogateescape")
    with pytest.raises(UsageError, match=file.name):
        read_history(folder)


def test_results_without_their_list_of_benchmarks_are_refused(folder):
    record(folder, "a", 1, 1.5)
    (folder / "benchmarks.json").unlink()
    with pytest.raises(UsageError, match=r"benchmarks\.json"):
        read_history(folder)
