import shutil
import subprocess
import sys

from vecladder.load.targets import BUILT_IN

CALLER = """
import numba
from impls._jit import threaded
from impls._callee import answer

@threaded
def fill(parts, out):
    for part in numba.prange(parts):
        out[part] = answer()
"""
CALLEE = "from impls._jit import jit\n@jit\ndef answer():\n    return {}\n"
FILL = "import numpy as np; from impls._caller import fill; out = np.zeros(2); fill(2, out)\n"


def package(folder, answer):
    (folder / "impls").mkdir(exist_ok=True)
    for name in ("__init__.py", "_jit.py"):
        shutil.copy(BUILT_IN / name, folder / "impls")
    if not (folder / "impls/_caller.py").exists():
        (folder / "impls/_caller.py").write_text(CALLER)
    (folder / "impls/_callee.py").write_text(CALLEE.format(answer))


def output(folder, code):
    return subprocess.check_output(
        [sys.executable, "-B", "-c", code], cwd=folder, text=True
    ).strip()


def test_an_edit_to_a_callee_in_another_file_is_compiled(tmp_path):
    for answer in (1, 2):
        package(tmp_path, answer)
        assert output(tmp_path, FILL + "print(out.sum())") == str(2.0 * answer)


def test_a_forked_child_and_concurrent_callers_survive(tmp_path):
    package(tmp_path, 1)
    code = """
import os
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(4) as pool:
    list(pool.map(lambda _: fill(2, out), range(2000)))
if not os.fork():
    fill(2, out)
    os._exit(7)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert output(tmp_path, FILL + code) == "7"
