"""The machine and the software that a run's figures belong to."""

import os
import platform
import re
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

import numpy as np

from vecladder.measure.threads import default_threads, usable_cores
from vecladder.results.model import FORMAT, Environment, Results
from vecladder.settings import Settings

_PACKAGES = ("vecladder", "numpy", "numba", "llvmlite", "scipy")


def new_results(settings: Settings, code: Path, packages: tuple[str, ...] = ()) -> Results:
    """Results with nothing in them yet. `code` is the folder whose commit is recorded."""
    blas = np.show_config(mode="dicts")["Build Dependencies"]["blas"]
    versions = {"python": platform.python_version()}
    for package in (*_PACKAGES, *packages):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    environment = Environment(
        cpu=_cpu(),
        cores=usable_cores(),
        threads=settings.threads or default_threads(),
        blas=f"{blas['name']} {blas.get('version', '')}".strip(),
        system=f"{platform.system()} {platform.machine()}",
        versions=versions,
        seed=settings.seed,
        processes=settings.processes,
        commit=_commit(code),
    )
    return Results(FORMAT, datetime.now(UTC).isoformat(timespec="seconds"), environment)


def _cpu() -> str:
    with suppress(OSError):
        if model := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return model[1]
    return platform.processor() or platform.machine()


def _commit(folder: Path) -> str | None:
    if "site-packages" in folder.parts:  # a repository around it would be somebody else's
        return None
    # `git describe --dirty` would rewrite the index. In a hook, GIT_DIR may be another repository.
    status = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "-uno"]
    clean = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    with suppress(OSError, subprocess.SubprocessError):
        found = subprocess.check_output(status, cwd=folder, env=clean, stderr=subprocess.DEVNULL)
        if commit := re.search(rb"^# branch.oid ([0-9a-f]{7})", found, re.MULTILINE):
            return commit[1].decode() + ("-dirty" if re.search(rb"\n[^#]", found) else "")
    return None
