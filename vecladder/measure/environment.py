"""The machine and the software that a run's figures belong to."""

import platform
import re
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

import numpy as np

from vecladder.git import describe
from vecladder.measure.machine import usable_cores
from vecladder.measure.threads import blas_name, default_threads
from vecladder.results.model import FORMAT, Environment, Results
from vecladder.settings import Settings

_PACKAGES = ("vecladder", "numpy", "numba", "llvmlite", "scipy")


def new_results(settings: Settings, code: Path, packages: tuple[str, ...] = ()) -> Results:
    """Results with nothing in them yet. `code` is the folder whose commit is recorded."""
    versions = {"python": platform.python_version()}
    for package in (*_PACKAGES, *packages):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    environment = Environment(
        cpu=_cpu(),
        cores=usable_cores(),
        threads=settings.threads or default_threads(),
        blas=blas_name(np),
        system=f"{platform.system()} {platform.machine()}",
        versions=versions,
        seed=settings.seed,
        processes=settings.processes,
        commit=_commit(code),
    )
    return Results(FORMAT, datetime.now(UTC).isoformat(timespec="seconds"), environment)


def _cpu() -> str:
    with suppress(OSError):
        if model := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text("utf-8")):
            return model[1]
    return platform.processor() or platform.machine()


def _commit(folder: Path) -> str | None:
    # A repository around an installed package would be somebody else's.
    return None if "site-packages" in folder.parts else describe(folder)
