"""`vecladder init`, and asv's own commands after it."""

import json
import math
import platform

import pytest
from asv.results import iter_results

OWN_CODE = """
import numba
import pygments  # nothing has imported it yet

from kernels._callee import length

__all__ = {rungs}
SIZES = (1000,)


def setup(n, rng):
    return (rng.random({width} * n),)


def loop(x):
    return x.astype("int64")


@numba.njit(cache=True)
def _length():
    return length()


def compiled(x):
    return bytearray(_length())
"""
CALLEE = "import numba\n\n\n@numba.njit\ndef length():\n    return {}\n"


def figures(project, commit):
    found = iter_results(str(project.root / ".asv/results"))
    (results,) = (each for each in found if each.commit_hash == commit)
    keys = results.get_all_result_keys()
    return {key.rpartition(".")[2]: results.get_result_value(key, [])[0] for key in keys}


def test_a_bare_run_works_after_init_on_a_new_machine(repository):
    assert repository.run("vecladder", "init")[0] == 0
    assert "no commit yet" in repository.run("vecladder", "gate", "HEAD")[1]
    head = repository.commit()
    repository.git("checkout", "-q", "--detach")
    for command in ("run", "publish"):
        status, output = repository.run("asv", command)
        assert status == 0, output

    found = figures(repository, head)
    assert found["time_loop"] > 0 and found["time_vectorized"] > 0
    assert found["track_bytes_vectorized"] == pytest.approx(80_000, rel=0.05)  # not the process's
    index = json.loads((repository.root / ".asv/html/index.json").read_text())
    assert platform.node() not in index["machines"]
    for file in repository.root.glob(".asv/results/**/*.json"):
        assert str(repository.root) not in file.read_text()


def test_init_adds_and_never_replaces(repository):
    pyproject = b'[project]\r\nname = "toy" # mine\r\nversion = "1"'
    (repository.root / "pyproject.toml").write_bytes(pyproject)
    repository.write("asv.conf.json", "{mine}")
    repository.core()
    assert repository.run("vecladder", "init", cwd="toy")[0] == 0
    assert (repository.root / "pyproject.toml").read_bytes().startswith(pyproject)
    assert (repository.root / "asv.conf.json").read_text() == "{mine}"
    # A second folder at the top would stop setuptools from finding the package.
    assert (repository.root / "benchmarks/ladders/sum_of_squares.py").is_file()
    state = repository.state()
    assert repository.run("vecladder", "init")[0] == 0
    assert repository.state() == state
    status, output = repository.run("vecladder", "check", "--sizes", "10")
    assert status == 0 and "sum_of_squares" in output and "e_step" not in output


def test_old_commits_get_todays_input_and_their_own_machine_code(repository):
    repository.write("pyproject.toml", '[tool.vecladder]\nladders = ["kernels"]\n')
    repository.write("kernels/__init__.py", "")
    without_ladder = repository.commit()
    repository.write("kernels/toy.py", OWN_CODE.format(rungs=["loop"], width=20))
    repository.write("kernels/_callee.py", CALLEE.format(1))
    one_rung = repository.commit()
    repository.write("kernels/toy.py", OWN_CODE.format(rungs=["loop", "compiled"], width=10))
    commits = {}
    for length in (1_000_000, 3_000_000):
        repository.write("kernels/_callee.py", CALLEE.format(length))
        commits[length] = repository.commit()
    repository.run("vecladder", "init")
    status, output = repository.run("asv", "run", "ALL", "-e", "--bench", "track_bytes")
    assert status == 0, output

    assert all(map(math.isnan, figures(repository, without_ladder).values()))
    assert math.isnan(figures(repository, one_rung)["track_bytes_compiled"])
    assert figures(repository, one_rung)["track_bytes_loop"] == pytest.approx(80_000, rel=0.05)
    for length, commit in commits.items():
        found = figures(repository, commit)["track_bytes_compiled"]
        assert found == pytest.approx(length, rel=0.01)
