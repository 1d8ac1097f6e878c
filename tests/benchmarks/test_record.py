from pathlib import Path

import pytest

from benchmarks.history import record
from vecladder.results.history import read_history


def jobs(*arguments):
    return [(job.commit, job.kernels) for job in record.plan(*arguments)]


def test_a_commit_runs_only_the_kernels_whose_code_it_changed(project):
    project.ladder(["loops"])
    project.ladder(name="twin")
    project.write("impls/toys/apart.py", '__all__ = ["loops"]')
    first = project.commit()
    project.pace(0.1)
    shared = project.commit()
    project.ladder(["loops"], width=2)
    tuned = project.commit()
    project.ladder()
    new_rung = project.commit()
    project.pace(0.2)
    last = project.commit()
    source = Path("impls/toys/toy.py").read_text()
    project.write("impls/toys/toy.py", "# a comment\n" + source.replace("A toy.", "Reworded."))
    project.commit()

    assert jobs(["apart", "toy", "twin"]) == [
        (first, ["apart", "toy", "twin"]),
        (new_rung, ["toy"]),
        (last, ["toy", "twin"]),
        (tuned, ["toy"]),
        (shared, ["toy", "twin"]),
    ]
    assert jobs(["twin"], 2) == [(last, ["twin"]), (shared, ["twin"])]


def test_history_is_recorded_once(project, capsys):
    project.ladder(["arrays"])
    project.pace(0.1)
    project.commit("Start slowly")
    project.pace(0.001)
    project.commit("Tune")
    assert record.main(["--minutes", "0"]) == 0
    assert "2 of the runs left" in capsys.readouterr().out

    assert record.main(["--machine", "box"]) == 0
    history = read_history(Path("reports/history"))
    assert [commit.subject for commit in history.commits] == ["Start slowly", "Tune"]
    (series,) = history.series
    assert (series.kernel, series.rung, series.machine) == ("toy", "highest", "box")
    assert series.steps == [1]

    assert record.main(["--machine", "box"]) == 0
    assert read_history(Path("reports/history")) == history

    project.ladder(["arrays"], width=2)  # a new workload starts a new series
    capsys.readouterr()
    record.main(["--machine", "box", "--minutes", "0"])
    assert "2 of the runs left" in capsys.readouterr().out
    assert read_history(Path("reports/history")).series == []


def test_a_commit_that_fails_is_named(project, capsys):
    project.ladder()
    project.pace(None)
    broken = project.commit()
    assert record.main([]) == 0
    assert capsys.readouterr().out.endswith(f"Failed at {broken[:8]}: toy\n")


def test_an_unknown_kernel_is_refused(project, capsys):
    project.ladder()
    project.commit()
    assert record.main(["tyo"]) == 2
    assert "no kernel tyo; there are: toy" in capsys.readouterr().err


@pytest.mark.parametrize("option", [["--commits", "0"], ["--machine", "../up"]])
def test_bad_options_are_refused(option, capsys):
    with pytest.raises(SystemExit, match="2"):
        record.main([*option, "--dry-run"])
    assert f"error: {option[0]}" in capsys.readouterr().err
