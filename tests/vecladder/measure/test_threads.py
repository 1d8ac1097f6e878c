"""The number of threads that is recorded is the number that the libraries use."""

import importlib.util
import os
import subprocess
import sys
import textwrap
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest

from tests.command_line import HEADER, LOOP, write_ladder
from tests.vecladder.worker import steps
from vecladder.measure import machine, threads
from vecladder.settings import Settings
from vecladder.worker.manager import Worker

COUNTS = """
    import os
    def counts(x):
        import numba, scipy.linalg, threadpoolctl
        pools = threadpoolctl.threadpool_info()
        blas = {pool["num_threads"] for pool in pools if pool["user_api"] == "blas"}
        return os.getpid(), blas, numba.get_num_threads()
"""


def in_a_new_python(code, **environment):
    header = "from vecladder.measure.threads import limited_threads\n"
    environment = os.environ | threads.thread_environment(2) | environment
    command = [sys.executable, "-c", header + textwrap.dedent(code)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("loads", "chosen"), [([3, 20, 0, 0], None), ([100, 45, 50, 0], 2)])
def test_busy_cores_get_no_thread(monkeypatch, loads, chosen):
    monkeypatch.setattr(threads, "own_cores", lambda: {0, 1, 2, 3})
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    monkeypatch.setattr(psutil, "cpu_percent", lambda **_: loads)
    assert threads.with_free_cores(Settings())[0].threads == chosen
    assert threads.with_free_cores(Settings(threads=3))[0].threads == 3
    monkeypatch.setattr(threads, "usable_cores", lambda: 4)
    assert [len(threads.crowding_notes(count)) for count in (2, 3, 5)] == [0, bool(chosen), 1]


@pytest.mark.skipif(sys.platform != "linux", reason="containers are followed on Linux")
@pytest.mark.parametrize(("quota", "cores"), [(0.5, 1), (2.5, 2), (None, 8), (12.0, 8)])
@pytest.mark.parametrize("version", [1, 2])
def test_a_containers_limits_are_followed(monkeypatch, tmp_path, version, quota, cores):
    """The limits are on the group above the process's own, as Kubernetes sets them."""
    from proclimits import _cgroup, clear_cache

    microseconds = quota and int(quota * 100_000)
    if version == 1:
        mount, groups = "cgroup cgroup rw,cpu,memory", "1:cpu,memory:/pod/app"
        files = {"cpu.cfs_period_us": 100_000, "memory.usage_in_bytes": 1000}
        own = {"cpu.cfs_quota_us": -1, "memory.limit_in_bytes": 2**63 - 4096}
        above = {"cpu.cfs_quota_us": microseconds or -1, "memory.limit_in_bytes": 10**8}
    else:
        mount, groups = "cgroup2 cgroup2 rw", "0::/pod/app"
        files = {"cgroup.controllers": "cpu memory", "memory.current": 1000}
        own = {"cpu.max": "max 100000", "memory.max": "max"}
        above = {"cpu.max": f"{microseconds or 'max'} 100000", "memory.max": 10**8}
    files["memory.stat"] = "inactive_file 0\ntotal_inactive_file 0"
    for group, limits in {"": own, "pod": above, "pod/app": own}.items():
        (tmp_path / group).mkdir(exist_ok=True)
        for name, content in (files | limits).items():
            (tmp_path / group / name).write_text(f"{content}\n")
    for name, content in {
        "_PROC_SELF_CGROUP": groups,
        "_PROC_SELF_MOUNTINFO": f"30 20 0:26 / {tmp_path} rw - {mount}",
        "_SYS_CPU_ONLINE": "0-7",
    }.items():
        (tmp_path / name).write_text(f"{content}\n")
        monkeypatch.setattr(_cgroup, name, tmp_path / name)
    monkeypatch.setattr(machine, "own_cores", lambda: set(range(8)))
    clear_cache()
    try:
        assert (machine.usable_cores(), machine.usable_memory()) == (cores, 10**8)
    finally:
        clear_cache()


def test_a_worker_is_held_to_its_count_but_for_the_check_and_can_change_it(tmp_path):
    file = write_ladder(tmp_path, HEADER, LOOP, COUNTS)
    with closing(Worker(file, Settings(threads=1))) as worker:
        pid, *counts = worker.run(steps.call_as_the_check_does, "counts")
        assert counts == [{1}, 2]
        assert worker.run(steps.call, "counts") == (pid, {1}, 1)
        worker.use(Settings(threads=2))
        assert worker.run(steps.call, "counts") == (pid, {2}, 2)
        worker.use(Settings(threads=3))
        assert worker.run(steps.call, "counts")[2] == 3


def test_polars_gets_its_count_through_a_new_worker(tmp_path):
    pytest.importorskip("polars")
    size = "def size(x):\n    import polars\n    return polars.thread_pool_size()"
    with closing(Worker(write_ladder(tmp_path, HEADER, LOOP, size), Settings(threads=1))) as worker:
        assert worker.run(steps.call, "size") == 1
        worker.use(Settings(threads=2))
        assert worker.run(steps.call, "size") == 2


def test_in_process_the_limit_reaches_late_imports_starts_no_threads_and_is_undone():
    code = """
        import contextlib, numba, threadpoolctl
        def blas():
            pools = threadpoolctl.threadpool_info()
            return {pool["num_threads"] for pool in pools if pool["user_api"] == "blas"}
        before = blas()
        with limited_threads(None) as limit:
            with contextlib.suppress(ValueError):
                raise SystemExit(f"{numba.threading_layer()} was started")
            import scipy.linalg
            numba.get_num_threads()
            limit.renew()
            assert (limit.count, blas(), numba.get_num_threads()) == (1, {1}, 1)
            assert limit.notes() == []
        assert (blas(), numba.get_num_threads()) == (before, 2)
    """
    in_a_new_python(code, OMP_NUM_THREADS="1")


@pytest.mark.parametrize(
    ("library", "count"),
    [("torch", "torch.get_num_threads()"), ("dask", "dask.config.get('num_workers')")],
)
def test_in_process_other_libraries_are_held_and_let_go(library, count):
    if not importlib.util.find_spec(library):
        pytest.skip(f"needs {library}")
    code = f"""
        import {library}
        before = {count}
        with limited_threads(1):
            assert {count} == 1
        assert {count} == before
    """
    in_a_new_python(code)


def test_a_pool_that_cannot_be_resized_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "polars", SimpleNamespace(thread_pool_size=lambda: 7))
    with threads.limited_threads(1) as limit:
        assert "polars had 7 thread(s), not 1" in limit.notes()[0]
