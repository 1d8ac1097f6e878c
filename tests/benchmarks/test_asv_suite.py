import json
import math
import platform
import subprocess
import sys
from pathlib import Path

import pytest
from asv.commands import make_argparser
from asv.results import iter_results

ROOT = Path(__file__).resolve().parents[2]
COMPILED = """import numba

from impls.toys._callee import length

__all__ = ["loops", "compiled"]
SIZES = (1,)


def setup(n, rng):
    return ()


def loops():
    return 0


@numba.njit(cache=True)
def _length():
    return length()


def compiled():
    return bytearray(_length())
"""
CALLEE = "import numba\n\n\n@numba.njit\ndef length():\n    return {}\n"


def asv(*arguments):
    options = make_argparser()[0].parse_args(arguments)
    return options.func(options)


def figures(commit):
    (results,) = (found for found in iter_results(".asv/results") if found.commit_hash == commit)
    keys = results.get_all_result_keys()
    return {key.rpartition(".")[2]: results.get_result_value(key, [])[0] for key in keys}


def test_bare_run_and_publish_on_a_new_machine(project):
    project.ladder()
    head = project.commit()
    project.git("checkout", "-q", "--detach")
    assert not asv("run")
    assert not asv("publish")

    found = figures(head)
    assert sorted(found) == [
        *("time_arrays", "time_highest", "time_loops"),
        *("track_bytes_arrays", "track_bytes_loops"),
    ]
    assert found["time_arrays"] >= 0.002
    assert found["track_bytes_arrays"] == pytest.approx(800_000, rel=0.01)  # not the process's
    index = json.loads(Path(".asv/html/index.json").read_text())
    assert index["benchmarks"]["ladders.toy.time_loops"]["n"] == 1000
    assert platform.node() not in index["machines"]
    assert project.git("status", "--porcelain") == ""
    for file in Path(".asv/results").rglob("*.json"):
        assert str(project.root) not in file.read_text()


def test_old_commits_get_todays_input_and_lack_later_rungs(project):
    project.ladder(name="other")
    without_ladder = project.commit()
    project.ladder(["arrays"], width=2)
    old = project.commit()
    project.ladder(["loops", "arrays"], width=1)
    project.commit()
    assert not asv("run", "HEAD^", "--bench", r"toy\.track")
    assert all(map(math.isnan, figures(without_ladder).values()))
    assert math.isnan(figures(old)["track_bytes_loops"])
    assert figures(old)["track_bytes_arrays"] == pytest.approx(800_000, rel=0.01)


def test_no_commit_runs_the_machine_code_of_another(project):
    project.write("impls/toys/toy.py", COMPILED)
    commits = {}
    for length in (1_000_000, 3_000_000):
        project.write("impls/toys/_callee.py", CALLEE.format(length))
        commits[length] = project.commit()
    assert not asv("run", "ALL", "--bench", "track_bytes_compiled")
    for length, commit in commits.items():
        assert figures(commit)["track_bytes_compiled"] == pytest.approx(length, rel=0.01)


def test_the_process_that_asv_forks_imports_no_kernel(project):
    """A kernel imported before the fork would keep to one thread after it."""
    project.ladder()
    script = "import sys, benchmarks.asv_suite.ladders; print('impls' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_the_real_ladders_load_with_only_the_packages_of_the_matrix():
    absent = ["click", "jinja2", "matplotlib", "msgspec", "pandas", "psutil", "pytest", "rich"]
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({[*absent, 'sklearn', 'threadpoolctl']}))\n"
        "from benchmarks.history.workloads import ladders; print(*ladders())"
    )
    names = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert names[0] == "e_step"


def test_the_configuration_keeps_pins_and_spares_the_reports():
    conf = json.loads((ROOT / "asv.conf.json").read_text())
    assert {"--no-deps", "--force-reinstall"} <= set(conf["install_command"][0].split())
    assert conf["matrix"]["req"]["pip+asv_runner"]
    assert all(conf[key].startswith(".asv/") for key in ("env_dir", "results_dir", "html_dir"))
