import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from benchmarks.budget import Budget, Case, cases

CASES_FILE = Path(__file__).resolve().parents[1] / "test_benchmarks.py"
TOY = SimpleNamespace(__all__=["loops", "arrays"], SIZES=(10, 100), MAX_SIZE={"loops": 10})


def test_small_sizes_come_first_and_max_size_is_kept():
    assert list(map(str, cases({"a": TOY, "b": TOY}))) == [
        *("a-10-loops", "a-10-arrays", "b-10-loops", "b-10-arrays"),
        *("a-100-arrays", "b-100-arrays"),
    ]


def test_a_ladder_need_not_declare_sizes():
    assert [case.n for case in cases({"a": SimpleNamespace(__all__=["loops"])})] == [10, 100, 1000]


@pytest.mark.parametrize(("kernels", "complete"), [(1, True), (20, True), (2000, False)])
def test_any_number_of_kernels_ends_on_time(kernels, complete):
    now, compiling = 0.0, 2.0
    waiting = cases({f"k{number}": TOY for number in range(kernels)})
    budget = Budget(250, len(waiting), lambda: now)
    for case in waiting:
        if (share := budget.claim(case)) is not None:
            now += compiling + share
    assert now < 250 + compiling + 0.2
    assert complete == (not budget.left_out)


def test_a_call_that_would_not_fit_is_left_out():
    budget = Budget(10, 2, lambda: 0.0)
    budget.note(Case("a", "loops", 10), 2.0)
    assert budget.claim(Case("a", "loops", 40))
    assert budget.claim(Case("a", "loops", 100)) is None


@pytest.fixture
def run_pytest(project):
    project.write("pyproject.toml", (CASES_FILE.parents[1] / "pyproject.toml").read_text())
    Path("tests").mkdir()
    shutil.copy(CASES_FILE, "tests")

    def run(*arguments):
        only_ours = ["--disable-plugin-autoload", "-p", "pytest_benchmark.plugin"]
        command = [sys.executable, "-m", "pytest", *only_ours, *arguments]
        return subprocess.check_output(command, text=True)

    return run


def test_a_new_ladder_gets_a_table_for_each_size_without_its_first_call(project, run_pytest):
    project.ladder()
    with Path("impls/toys/toy.py").open("a") as file:
        file.write("\n\ndef arrays(x, first=[1]):\n    time.sleep(first.pop() if first else 0)\n")
        file.write("    return x\n")
    assert run_pytest("--benchmark-only", "--benchmark-json=new/out.json").count("'toy, n=") == 3
    timed = json.loads(Path("new/out.json").read_text())["benchmarks"]
    assert [each["name"] for each in timed] == ["loops", "arrays", "loops", "arrays", "arrays"]
    assert timed[1]["stats"]["max"] < 1


def test_what_was_left_out_is_listed(project, run_pytest):
    project.ladder()
    project.write("tests/test_benchmarks.py", CASES_FILE.read_text().replace("= 250", "= 0"))
    assert "toy-1000-arrays toy-100000-arrays" in run_pytest("--benchmark-only")


def test_plain_pytest_imports_no_ladder(project, run_pytest):
    project.write("impls/toys/toy.py", "raise SystemExit('imported')")
    assert "1 skipped" in run_pytest()
