"""The tuned rungs check no bounds, so they are run against guard pages, at every vector width."""

import os
import subprocess
import sys

import numpy as np
import pytest

from benchmarks.built_in import ladders
from impls._compiled.vectors import LANES
from vecladder.load.targets import BUILT_IN


def run(*arguments, **variables):
    command, environment = [sys.executable, *arguments], os.environ | variables
    return subprocess.run(
        command, cwd=BUILT_IN.parent, env=environment, capture_output=True, text=True
    )


@pytest.mark.parametrize("processor", ["this one", "haswell", "generic"])
def test_right_and_within_bounds(processor):
    if processor == "haswell" and LANES != 8:
        pytest.skip("this processor has no wider vectors to leave out")
    named = {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": ""}
    done = run("-m", "tests.impls.guarded", **({} if processor == "this one" else named))
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) == (LANES if processor == "this one" else 4)


def test_a_guard_page_does_stop_a_stray_load():
    code = """
import ctypes, sys
from tests.impls.guarded import guarded
if sys.platform != "win32":  # leave no core file
    import resource
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
x = guarded(3, float, at_the_end=True)
print(ctypes.c_double.from_address(x.ctypes.data + 16).value, flush=True)
print(ctypes.c_double.from_address(x.ctypes.data + 24).value)
"""
    done = run("-c", code)
    assert done.stdout == "nan\n" and done.returncode not in (0, 1)  # 1 would be an exception


def test_every_ladder_is_guarded():
    from tests.impls.guarded import problems

    names = {name.split(".")[1] for name in problems(np.random.default_rng(0), 1, 1, 1)}
    assert names == set(ladders())
