import json

from tests.vecladder.adopting.conftest import CACHED
from vecladder.history.commits import changes
from vecladder.results.history import PROCESSES, SAMPLES_A_PROCESS, read_history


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


def test_a_new_version_of_a_submodule_counts_and_a_moved_package_does_not(project):
    project.edit("toy/core.py", "import time", "import time, vendored")
    imports = project.commit()
    bumps = []
    for digit in "12":
        for name in ("vendored", "named.py"):
            project.git("update-index", "--add", "--cacheinfo", f"160000,{digit * 40},toy/{name}")
        project.git("commit", "-qm", "Bump")
        bumps.append(project.git("rev-parse", "HEAD"))
    project.git("read-tree", "--prefix=src/toy", "HEAD:toy")
    project.git("rm", "-qr", "--cached", "toy")
    project.git("commit", "-qm", "Move")
    found = changes(project.root, {project.root / "ladders/double.py": False})
    assert [commit for commit, _ in found][:3] == [*bumps[::-1], imports]


def test_history_is_recorded_once_and_names_steps_and_failures(project, tmp_path):
    out = tmp_path / "out"
    command = ["vecladder", "history", "--machine", "box", "--out", out, "--commits"]
    project.edit("ladders/double.py", '"loop", "fast"', '"fast"')
    assert project.run(*command, 1)[0] == 0
    project.core(result="None + 1")
    broken = project.commit("Break it")
    project.core(seconds=0.002)
    project.commit("Slow <b>down</b>")
    project.core(result="uncommitted")
    project.git("add", "--all")
    hook = {"GIT_DIR": ".git", "GIT_INDEX_FILE": ".git/index", "GIT_WORK_TREE": "."}
    project.variables |= {name: str(project.root / path) for name, path in hook.items()}
    state = project.state()

    status, output = project.run(*command, 2)
    assert status == 0, output
    assert f"Failed at {broken[:8]} Break it: TypeError" in output
    assert "× slower" in output and "Slow <b>down" in output
    assert "Slow &lt;b&gt;down" in (out / "index.html").read_text(encoding="utf-8")
    assert project.state() == state
    (series,) = read_history(out).series
    assert (series.kernel, series.rung, series.machine) == ("double", "fast", "box")
    assert series.steps == [1]
    # The earlier run's commit was timed again, beside the one that seemed slower.
    for file in set(out.glob("box/*-*.json")) - set(out.glob(f"box/{broken[:8]}*")):
        content = json.loads(file.read_bytes())
        (row,) = content["results"].values()
        (samples,) = row[content["result_columns"].index("samples")]
        assert len(samples) > PROCESSES * SAMPLES_A_PROCESS

    assert "with 1 of the commits left" in project.run(*command, 3, "--minutes", 0)[1]
    project.edit("ladders/double.py", "random(n)", "random(2 * n)")  # a new series
    assert "with 3 of the commits left" in project.run(*command, 3, "--minutes", 0)[1]


def test_a_commit_that_adds_a_cache_is_no_speed_up(project, tmp_path):
    project.edit("ladders/double.py", '"loop", "fast"', '"fast"')
    project.edit("ladders/double.py", "__all__", 'print("θ")\n__all__')
    project.write("toy/core.py", CACHED)
    project.commit()
    status, output = project.run("vecladder", "history", "--out", tmp_path / "out", "--commits", 1)
    assert "was not timed at 1 commit(s), where it remembers" in output
    assert status == 2 and not read_history(tmp_path / "out").series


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
