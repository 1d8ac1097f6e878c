import json

from tests.vecladder.adopting.conftest import CACHED

GRID = """
import numpy as np

__all__ = ["loop", "arrays", "on_lists"]
SIZES = (10, 100)
MAX_SIZE = {"loop": 10}
PARAMS = {"d": [1, 2]}
PREPARE = {"on_lists": lambda x: (x.tolist(),)}


def setup(n, rng, d):
    return (1 + rng.random((n, d)),)


def loop(x):
    return np.array([-row for row in x])


def arrays(x):
    return -x


def on_lists(x):
    assert isinstance(x, list)
    return -np.array(x)[:, [0] * len(x[0])]  # right for one column only
"""


def test_plain_pytest_checks_each_rung_beside_the_projects_tests(project):
    project.edit(
        "pyproject.toml", "[tool.v", '[tool.pytest.ini_options]\ntestpaths=["tests"]\n[tool.v'
    )
    project.write("tests/test_own.py", "def test_own():\n    assert True")
    project.core(result="2 * x + (len(x) == 17)")
    status, output = project.run("pytest", "-v")
    assert status == 1
    assert "ladders/double.py::loop PASSED" in output and "test_own PASSED" in output
    assert "ladders/double.py::fast FAILED" in output and "n=17" in output
    assert "1 failed, 2 passed" in output
    assert "1 passed" in project.run("pytest", "tests")[1]
    assert "1 passed" in project.run("pytest", "ladders/double.py::loop")[1]


def test_benchmark_only_times_what_agrees_in_every_combination(repository):
    repository.write("pyproject.toml", '[tool.vecladder]\nladders = ["grid.py"]\n')
    repository.write("grid.py", GRID)
    status, output = repository.run("pytest", "--benchmark-only", "--benchmark-json=new/out.json")
    assert status == 1 and "2 failed, 8 passed" in output, output
    saved = json.loads((repository.root / "new/out.json").read_bytes())["benchmarks"]
    assert {(" ".join(each["group"].split()), each["name"]) for each in saved} == {
        *((f"grid[d={d}], n= 10", "loop") for d in (1, 2)),
        *((f"grid[d={d}], n= {n}", "arrays") for d in (1, 2) for n in (10, 100)),
        *((f"grid[d=1], n= {n}", "on_lists") for n in (10, 100)),
    }


def test_a_rung_that_remembers_its_answers_is_not_timed(repository):
    repository.write("pyproject.toml", '[tool.vecladder]\nladders = ["cached.py"]\n')
    repository.write(
        "cached.py",
        """
        import functools

        SIZES = (500,)

        def setup(n, rng):
            return (tuple(rng.random(n).tolist()),)

        def loop(x):
            return sum(value * value for value in x)

        cached = functools.cache(loop)
        """,
    )
    status, output = repository.run("pytest", "--benchmark-only", "-rs")
    assert status == 0 and "1 passed" in output and "it remembers its answers" in output, output


def test_nor_is_a_slow_rung_whose_cache_is_in_the_package(project):
    project.write("toy/core.py", CACHED)
    status, output = project.run("pytest", "--benchmark-only", "-rs")
    assert status == 0 and "1 passed" in output and "it remembers its answers" in output, output


def test_a_project_without_the_table_pays_for_no_numpy(repository):
    repository.write("pyproject.toml", '[project]\nname = "x"\ndependencies = ["vecladder"]\n')
    repository.write(
        "test_light.py",
        """
        import sys

        def test_light():
            assert "vecladder.pytest_plugin" in sys.modules and "numpy" not in sys.modules
        """,
    )
    assert repository.run("pytest")[0] == 0
