import json

from vecladder.history.commits import changes
from vecladder.results.history import read_history


def test_a_commit_runs_only_the_ladders_whose_code_it_changed(repository):
    repository.adopt("src/toy")
    repository.write("kernels/__init__.py", "")
    repository.write("kernels/_shared.py", "A = 1")
    repository.write("kernels/one.py", '"""One."""\nfrom . import _shared')
    repository.write("kernels/two.py", "import toy.core")
    first = repository.commit()
    repository.write("kernels/_shared.py", "A = 2")
    shared = repository.commit()
    repository.write("src/toy/table.csv", "1")
    data = repository.commit()
    repository.write("kernels/one.py", '"""Reworded."""\nfrom . import _shared  # a comment')
    repository.write("README.md", "Words")
    repository.commit()

    files = {"kernels/one.py": True, "kernels/two.py": True, "ladders/double.py": False}
    found = changes(repository.root, {repository.root / f: code for f, code in files.items()})
    assert [(commit, [file.stem for file in changed]) for commit, changed in found] == [
        (data, ["two", "double"]),
        (shared, ["one"]),
        (first, ["one", "two", "double"]),
    ]


def test_history_is_recorded_once_and_names_steps_and_failures(project, tmp_path):
    project.edit("ladders/double.py", '"loop", "fast"', '"fast"')
    project.core(result="None + 1")
    broken = project.commit("Break it")
    project.core(seconds=0.21)
    project.commit("Slow <b>down</b>")
    project.core(seconds=0.6)
    project.commit("Even slower")
    project.core(result="uncommitted")
    state, out = project.state(), tmp_path / "out"
    command = ["vecladder", "history", "--commits", 3, "--machine", "box", "--out", out]

    status, output = project.run(*command)
    assert status == 0, output
    assert f"Failed at {broken[:8]} Break it: TypeError" in output
    assert "× slower" in output and "Even slower" in output
    assert "Slow &lt;b&gt;down" in (out / "index.html").read_text(encoding="utf-8")
    assert project.state() == state
    history = read_history(out)
    assert [(s.kernel, s.rung, s.machine, s.steps) for s in history.series] == [
        ("double", "fast", "box", [1])
    ]

    assert "with 1 of the commits left" in project.run(*command, "--minutes", 0)[1]
    project.edit("ladders/double.py", "random(n)", "random(2 * n)")  # a new series
    assert "with 3 of the commits left" in project.run(*command, "--minutes", 0)[1]


def test_a_short_call_is_timed_in_several_processes_on_both_sides_of_a_step(project):
    project.edit("ladders/double.py", '"loop", "fast"', '"fast"')
    assert project.run("vecladder", "history")[0] == 0
    project.core(seconds=0.003)
    project.commit()
    assert project.run("vecladder", "history", "--commits", 1)[0] == 0
    files = list(project.root.glob("reports/history/*/*-*.json"))
    assert len(files) == 2
    for file in files:
        content = json.loads(file.read_bytes())
        (row,) = content["results"].values()
        assert len(row[content["result_columns"].index("samples")][0]) > 100
    assert read_history(project.root / "reports/history").series[0].steps == [1]


def test_what_cannot_be_recorded_is_refused(project):
    project.write("theirs/benchmarks.json", '{"time_mine": {"unit": "seconds"}, "version": 2}')
    project.write("page/index.html", "mine")
    state = project.state()
    for arguments, cause in [
        (["--out", "theirs"], "benchmarks.json was not written by vecladder"),
        (["--out", "page"], "index.html was not written by vecladder"),
        (["--machine", "../up"], "names a folder"),
        (["e_step"], "is not among the ladders"),
    ]:
        status, output = project.run("vecladder", "history", *arguments)
        assert status == 2 and cause in output
    assert project.state() == state
