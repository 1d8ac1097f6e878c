"""`vecladder gate` on generated repositories. Times differ by sleeps that no load can hide."""

import os
import shutil
import subprocess

import pytest

from tests.vecladder.adopting.conftest import CACHED, LADDER

# Wide, so that a busy machine cannot fail an unchanged rung.
WIDE = ("--max-slowdown", 4, "--threads", 1)
SETUPTOOLS = '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n'
EXTENSION = """
#include <Python.h>
static PyObject *factor(PyObject *self, PyObject *none) {{ return PyLong_FromLong({}); }}
static PyMethodDef methods[] = {{{{"factor", factor, METH_NOARGS, ""}}, {{NULL}}}};
static struct PyModuleDef module = {{PyModuleDef_HEAD_INIT, "_ext", NULL, -1, methods}};
PyMODINIT_FUNC PyInit__ext(void) {{ return PyModule_Create(&module); }}
"""
EDITABLE_FINDER = """
import importlib.util, pathlib, sys

class Finder:
    def find_spec(self, name, path, target=None):
        place = pathlib.Path({folder!a}, *name.split(".")[1:])
        for file in (place / "__init__.py", place.with_suffix(".py")):
            if name.split(".")[0] == "toy" and file.is_file():
                return importlib.util.spec_from_file_location(name, file)

sys.meta_path.insert(0, Finder())
"""


def gate(project, *arguments, base="HEAD", **options):
    """(the exit status, the last line, everything)."""
    status, output = project.run("vecladder", "gate", base, *arguments, *WIDE, **options)
    assert f"vecladder{os.sep}" not in output  # no traceback of ours
    return status, output.splitlines()[-1], output


CHANGED = (1, "REGRESSION: double.fast (changed)")


def test_a_hook_stops_a_slower_commit_and_leaves_git_alone(project, tmp_path):
    report = tmp_path / "gate.md"
    hook = project.root / ".git/hooks/pre-commit"
    command = f'"{project.python}" -m vecladder gate HEAD --max-slowdown 4 --markdown "{report}"'
    hook.write_text(f"#!/bin/sh\nexec {command} --threads 1\n", encoding="utf-8", newline="\n")
    hook.chmod(0o755)
    project.core(seconds=0.01)
    with pytest.raises(subprocess.CalledProcessError):
        project.git("commit", "-qam", "Slower")
    assert "double.fast (slower)" in report.read_text(encoding="utf-8").replace("\\", "")

    project.core(result="x + x")
    project.git("commit", "-qam", "Harmless")
    assert "gate: PASS" in report.read_text(encoding="utf-8")
    assert "x + x" in project.git("show", "HEAD:toy/core.py")
    assert project.git("status", "--porcelain") == ""


def test_results_and_memory_are_compared_and_nothing_is_written(project):
    project.core(result="2 * x + (len(x) == 17)")
    project.edit("toy/core.py", "    return", "    bytes(300_000)\n    return")
    (project.root / "toy/__init__.py").touch()  # git would refresh its index
    state = project.state()
    status, last, output = gate(project, cwd="toy")
    assert status == 1
    assert "double.fast (changed)" in last and "double.fast (more memory)" in last
    assert "the base gives" in output and "double.loop (" not in last
    assert project.state() == state


def test_memory_that_python_does_not_trace_is_seen_and_a_stored_answer_is_not_timed(project):
    project.edit("ladders/double.py", "rng.random(n)", "np.arange(float(n))")
    project.write(
        "toy/core.py",
        """
        import mmap, time

        def double(x):
            with mmap.mmap(-1, 5_000_000) as block:
                for start in range(0, len(block), 4096):
                    block[start] = 1
                time.sleep(0.003)
            return 2 * x
        """,
    )
    project.commit()
    project.edit("toy/core.py", "5_000_000", "40_000_000")
    assert "double.fast (more memory)" in gate(project)[1]

    project.write("toy/core.py", CACHED)
    status, last, output = gate(project)
    assert (status, last) == (0, "PASS: no regression in 2 rung(s); 1 not timed")
    assert "faster" not in output


@pytest.mark.parametrize("install", ["none", "path file", "finder", "copy", "copy of python/"])
def test_the_base_runs_the_bases_code_however_the_project_is_installed(repository, install):
    folder = {"none": "src/toy", "finder": "lib", "copy": "toy"}.get(install, "python/toy")
    repository.adopt(folder)
    repository.edit("pyproject.toml", '"toy"', '"another-name"')
    repository.commit()
    if install == "path file":
        repository.add_to_path("toy", repository.root / "python")
    elif install == "finder":
        finder = EDITABLE_FINDER.format(folder=str(repository.root / folder))
        (repository.packages / "toy_finder.py").write_text(finder)
        (repository.packages / "toy.pth").write_text("import toy_finder")
    elif install.startswith("copy"):
        installed = repository.packages / "toy"
        shutil.copytree(repository.root / folder, installed, copy_function=shutil.copy)
        (record := repository.packages / "another_name-1.dist-info").mkdir()
        (record / "METADATA").write_text("Name: another-name\nVersion: 1\n")
        (record / "RECORD").write_text("toy/__init__.py,,\n")
        hack = "import sys, pathlib\nsys.path.insert(0, str(pathlib.Path(__file__).parents[1]))\n"
        repository.edit("ladders/double.py", "from toy", hack + "from toy")
    repository.core(result="3 * x", folder=folder)
    assert gate(repository)[:2] == CHANGED


def test_numbas_cache_does_not_answer_for_an_edited_callee(project):
    callee = "import numba\n\n@numba.njit\ndef factor():\n    return {}\n"
    project.write("toy/callee.py", callee.format(2))
    project.write(
        "toy/core.py",
        """
        import numba
        from toy.callee import factor

        _factor = numba.njit(cache=True)(lambda: factor())

        def double(x):
            return _factor() * x
        """,
    )
    project.commit()
    fill_cache = [project.python, "-c", "from toy.core import double; double(1)"]
    subprocess.run(fill_cache, cwd=project.root, env=project.variables, check=True)
    project.write("toy/callee.py", callee.format(3))
    assert gate(project)[:2] == CHANGED


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_an_extension_is_built_for_each_side(project):
    project.edit("pyproject.toml", "[project]", SETUPTOOLS + "[project]")
    project.write(
        "setup.py",
        """
        from setuptools import Extension, setup
        setup(packages=["toy"], ext_modules=[Extension("toy._ext", ["toy/ext.c"])])
        """,
    )
    project.write("toy/core.py", "from ._ext import factor\ndouble = lambda x: factor() * x")
    project.write("toy/ext.c", EXTENSION.format(2))
    project.commit()
    project.write("toy/ext.c", EXTENSION.format(3))
    project.write("toy/_ext.so", "stale")
    project.variables["PIP_NO_INDEX"] = "1"
    assert gate(project)[:2] == CHANGED


def test_each_side_is_built_and_line_ends_are_no_edit(project):
    """The build needs no compiler, so this also runs where there is none."""
    hatchling = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
    added = '[tool.hatch.build.force-include]\n"factor.h" = "toy/factor.py"\n'
    project.edit("pyproject.toml", "[project]", hatchling + added + "[project]")
    project.write("factor.h", "FACTOR = 2")
    project.write("toy/core.py", "from .factor import FACTOR\ndouble = lambda x: FACTOR * x")
    (project.root / "ladders/double.py").write_text(LADDER, newline="\n")
    project.commit()
    project.git("config", "core.autocrlf", "true")
    project.write("factor.h", "FACTOR = 3")
    status, last, output = gate(project)
    assert (status, last) == CHANGED and "edits" not in output


def test_a_ladder_that_is_itself_the_code_is_the_bases_own_on_todays_input(project):
    project.edit("ladders/double.py", "from toy.core import double", "double = lambda x: x + x")
    project.commit()
    project.edit("ladders/double.py", "x + x", "x * x")
    project.edit("ladders/double.py", "random(n)", "normal(size=n)")
    assert gate(project)[:2] == CHANGED


def test_the_base_is_timed_on_todays_input_in_every_sample(project):
    project.write(
        "ladders/double.py",
        """
        import time

        SIZES = (1,)

        def setup(n, rng):
            return (0.0001,)

        def sleeps(seconds):
            time.sleep(seconds)
        """,
    )
    project.commit()
    project.edit("ladders/double.py", "0.0001", "0.005")
    assert gate(project)[:2] == (0, "PASS: no regression in 1 rung(s)")


def test_a_crash_on_an_input_that_the_gate_made_up_is_no_failure(project):
    project.edit("ladders/double.py", "rng.random(n)", "np.arange(float(n))")
    project.write(
        "toy/core.py",
        """
        import os

        def double(x):
            return os._exit(1) if (x[1:] < x[:-1]).any() else 2 * x
        """,
    )
    project.commit()
    assert gate(project)[0] == 0


def test_new_rungs_and_ladders_pass_and_lost_ones_do_not(project):
    shutil.copy(project.root / "ladders/double.py", project.root / "ladders/twin.py")
    project.commit()
    (project.root / "ladders/twin.py").unlink()
    project.write("toy/newer.py", "from toy.core import double")
    project.edit("ladders/double.py", "toy.core", "toy.newer")
    project.edit("ladders/double.py", '"loop", "fast"', '"fast", "double"')
    shutil.copy(project.root / "ladders/double.py", project.root / "ladders/later.py")
    status, last, output = gate(project)
    assert (status, last) == (1, "REGRESSION: double.loop (gone), twin (gone)")
    new = [line.split()[0] for line in output.splitlines() if line.endswith(" new")]
    assert new == ["double.double", "later"]
    assert gate(project, "twin")[:2] == (1, "REGRESSION: twin (gone)")


def test_every_combination_is_compared_after_prepare(project):
    project.edit("ladders/double.py", "(n, rng):", "(n, rng, d):")
    project.edit("ladders/double.py", "random(n)", "random((n, d))")
    project.edit("ladders/double.py", "double(x)", "double(x['x'])")
    constants = "PARAMS = {'d': [1, 2]}\nPREPARE = {'fast': lambda x: {'x': x}}\nSIZES"
    project.edit("ladders/double.py", "SIZES", constants)
    project.core(result="2 * x[:, [0] * x.shape[1]]")
    assert gate(project)[:2] == (1, "REGRESSION: double[d=2].fast (changed)")


def test_results_are_compared_on_the_kinds_of_input_that_the_ladder_names(project):
    project.edit("ladders/double.py", "SIZES", 'CHECK_ALSO = ("nan", "empty")\nSIZES')
    project.commit()
    project.core(result="x + x")
    assert gate(project)[0] == 0
    for result, kind in [("2 * x[x == x]", "nan"), ("2 * x + 0 * x.argmax()", "empty")]:
        project.core(result=result)
        status, last, output = gate(project)
        assert (status, last) == CHANGED and f"on {kind}, with the arguments np." in output


def test_a_ladders_own_limit_comes_first_and_chance_is_no_change(project):
    project.core(seconds=0.001, result="x + time.perf_counter()")
    project.edit("ladders/double.py", "SIZES", "MAX_SLOWDOWN = 100\nSIZES")
    project.commit()
    project.edit("toy/core.py", "0.001", "0.01")
    status, _, output = gate(project)
    assert status == 0 and "double.fast differs from call to call" in output


def test_what_cannot_be_compared_is_broken(project, tmp_path):
    project.core(result="None + 1")
    status, last, output = gate(project)
    assert (status, last) == (2, "BROKEN: double.fast (fails)")
    assert 'File "toy' in output
    assert gate(project, base="nowhere")[:2] == (2, "BROKEN: git knows no commit 'nowhere' here")
    assert "was not written by the gate" in gate(project, "--markdown", "toy/core.py")[1]

    project.commit()
    project.git("clone", "-q", "--depth=1", "--no-local", ".", "shallow")
    status, last, _ = gate(project, base="HEAD~1", cwd="shallow")
    assert status == 2 and "shallow" in last and "git fetch --unshallow" in last
