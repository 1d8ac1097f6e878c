import math
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks.history import gate
from benchmarks.history.gate import BROKEN, PASS, REGRESSION, Row

STEADY = Row("toy", "loops", True, 1.0, 1.0)


@pytest.fixture
def run_gate(project, capsys):
    project.ladder()
    project.commit()

    def run(*arguments):
        status = gate.main(list(arguments))
        return status, capsys.readouterr().out.splitlines()[-1]

    return run


@pytest.fixture
def ratios(monkeypatch):
    """Stands in for asv: each run finds `arrays` slower by the next ratio, and `loops` equal."""
    waiting = []

    def measure(rows, *_):
        ratio = waiting.pop(0)
        return [
            replace(row, before=1.0, after=ratio if row.rung == "arrays" else 1.0) for row in rows
        ]

    monkeypatch.setattr(gate, "measure", measure)
    return waiting


@pytest.mark.parametrize(
    ("is_time", "before", "after", "status"),
    [
        (True, 1.0, 1.15, PASS),
        (True, 1.0, 0.1, PASS),
        (True, math.nan, 1.0, PASS),
        (True, 1.0, 1.3, REGRESSION),
        (True, 1.0, math.nan, REGRESSION),
        (True, 1.0, None, BROKEN),
        (True, None, 1.0, BROKEN),
        (False, 1000.0, 5000.0, PASS),
        (False, 0.0, 1e6, REGRESSION),
    ],
)
def test_verdicts(is_time, before, after, status):
    rows = [STEADY, Row("toy", "arrays", is_time, before, after)]
    found, last_line = gate.verdict(rows)
    assert found == status
    assert last_line.startswith(["PASS", "REGRESSION", "BROKEN"][status])
    assert status == PASS or ("toy.arrays" in last_line and "toy.arrays" in gate.table(rows))


def test_comparing_nothing_is_no_pass():
    assert gate.verdict([Row("toy", "arrays", True, math.nan, 1.0)])[0] == BROKEN


@pytest.mark.parametrize(
    ("found", "status"),
    [([1.0], PASS), ([1.5, 1.0], PASS), ([1.5, 1.5, 1.1], PASS), ([1.5, 1.5, 1.5], REGRESSION)],
)
def test_a_suspect_must_be_confirmed_twice(run_gate, ratios, found, status):
    ratios += found
    assert run_gate("HEAD")[0] == status
    assert not ratios


def test_a_rung_or_a_ladder_that_vanished_is_a_regression(project, run_gate, ratios):
    ratios.append(1.0)
    project.ladder(["loops"])
    assert run_gate("HEAD") == (REGRESSION, "REGRESSION: toy.arrays (vanished)")
    Path("impls/toys/toy.py").unlink()
    assert run_gate("HEAD")[1] == "REGRESSION: toy.loops (vanished), toy.arrays (vanished)"


def test_what_cannot_be_run_is_broken(project, run_gate):
    assert run_gate("nowhere") == (BROKEN, "BROKEN: git knows no commit 'nowhere' here")
    assert run_gate("HEAD", "tyo") == (BROKEN, "BROKEN: there is no kernel tyo; there are: toy")
    conf = Path("asv.conf.json").read_text()
    project.write("asv.conf.json", conf.replace('"numpy": ""', '"numpy": ["2.2", "2.3"]'))
    assert "exactly one environment" in run_gate("HEAD")[1]
    project.write("asv.conf.json", "{")
    assert run_gate("HEAD")[0] == BROKEN
    project.write(".git/shallow", project.git("rev-parse", "HEAD") + "\n")
    assert "git fetch --unshallow" in run_gate("HEAD")[1]


def test_asv_finds_an_uncommitted_slowdown_and_leaves_git_alone(project, run_gate, monkeypatch):
    monkeypatch.setattr(gate, "ROUNDS", (1,))
    monkeypatch.setattr(gate, "FACTOR", 5)  # no load on the machine reaches it
    project.pace(0.1)
    assert run_gate("HEAD") == (REGRESSION, "REGRESSION: toy.arrays (slower)")
    assert project.git("status", "--porcelain") == "M impls/toys/_pace.py"
    assert project.git("diff", "--cached") == ""


def test_asv_finds_a_rung_that_raises(project, run_gate, monkeypatch):
    monkeypatch.setattr(gate, "ROUNDS", (1,))
    project.pace("None")
    assert run_gate("HEAD") == (BROKEN, "BROKEN: toy.arrays (fails)")
