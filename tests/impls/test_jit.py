"""The cache, the threads and Numba's switches, each in a process of its own."""

import os
import shutil
import subprocess
import sys

import pytest

from impls._compiled.jit import parts_for
from vecladder.load.targets import BUILT_IN

CALLER = """
from impls._compiled.jit import threaded
from impls._callee import answer

@threaded
def total(part: int, parts: int):
    return (part + 1) * answer()
"""
CALLEE = "from impls._compiled.jit import inline\n@inline\ndef answer():\n    return {}\n"
TOTAL = "from impls._caller import total\n"


@pytest.fixture
def project(tmp_path):
    """A copy of the kernels with nothing compiled, and a threaded function of two files."""
    compiled = shutil.ignore_patterns("__pycache__")
    shutil.copytree(BUILT_IN, tmp_path / "impls", ignore=compiled, copy_function=shutil.copy)
    (tmp_path / "impls/_caller.py").write_text(CALLER)
    (tmp_path / "impls/_callee.py").write_text(CALLEE.format(1))
    return tmp_path


def output(folder, code, **variables):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")} | variables
    command = [sys.executable, "-B", "-c", code]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).strip()


def test_an_edit_to_a_callee_in_another_file_is_compiled(project):
    assert output(project, TOTAL + "print(total(2))") == "3.0"
    assert list((project / "cache").rglob("*.nbc"))
    (project / "impls/_callee.py").write_text(CALLEE.format(2))
    assert output(project, TOTAL + "print(total(2))") == "6.0"


@pytest.mark.parametrize("layer", ["tbb", "omp", "workqueue"])
def test_any_number_of_parts_concurrent_callers_and_a_forked_child(project, layer):
    code = """
import os, sys, numba
from concurrent.futures import ThreadPoolExecutor
try:
    numba.get_num_threads()
except ValueError:
    sys.exit(print("not installed"))
with ThreadPoolExecutor(4) as pool:
    totals = list(pool.map(total, [1, 2, 3, 4, 9] * 20))
assert totals == [1, 3, 6, 10, 45] * 20
if hasattr(os, "fork"):
    if not os.fork():
        os._exit(int(total(3)))
    assert os.waitstatus_to_exitcode(os.wait()[1]) == 6
print(numba.threading_layer())
"""
    used = output(project, TOTAL + code, NUMBA_THREADING_LAYER=layer, NUMBA_NUM_THREADS="3")
    if used == "not installed":
        pytest.skip(f"Numba cannot load {layer} here")
    assert used == layer


@pytest.mark.parametrize(("layer", "parts"), [("omp", [1, 2, 8, 8]), ("workqueue", [1, 1, 2, 8])])
def test_work_is_split_only_where_it_repays_starting_the_threads(monkeypatch, layer, parts):
    monkeypatch.setattr("numba.get_num_threads", lambda: 8)
    monkeypatch.setattr("numba.threading_layer", lambda: layer)
    assert [parts_for(work, 10) for work in (19, 20, 400, 10_000)] == parts


@pytest.mark.parametrize("switch", ["NUMBA_BOUNDSCHECK", "NUMBA_DISABLE_JIT"])
def test_every_rung_runs_under_a_debugging_switch_and_leaves_no_code_behind(project, switch):
    code = """
from impls.regression import predict
rungs = [getattr(predict, name) for name in predict.__all__]
print({tuple(rung([1, 2], [[1, 0], [1, 1]]).tolist()) for rung in rungs})
"""
    assert output(project, code, **{switch: "1"}) == "{(1.0, 3.0)}"
    assert not list(project.rglob("*.nbc"))
