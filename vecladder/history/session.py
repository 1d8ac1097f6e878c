"""What the processes of one asv command share, through variables and a temporary folder."""

import os
import pickle
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from vecladder.errors import UsageError
from vecladder.project.imports import Version
from vecladder.results.model import Parameter
from vecladder.worker.protocol import OUTPUT_ENCODING

SESSION, PROJECT, VERSION = "VECLADDER_SESSION", "VECLADDER_PROJECT", "VECLADDER_VERSION"
"""The names of environment variables."""


@dataclass(frozen=True)
class Workload:
    """One of asv's benchmarks."""

    name: str
    """As asv calls it: ladders.CLASS.time_RUNG, or track_bytes_RUNG."""
    measure: Literal["time", "track_bytes"]
    file: Path
    is_code: bool
    """Whether each commit runs its own copy of the file."""
    params: dict[str, Parameter]
    label: str
    """The ladder's name, with its parameters."""
    rung: str
    n: int
    fingerprint: str
    arguments: Path | None
    """The pickled input. None where each commit has to run `setup` itself."""


@dataclass(frozen=True)
class AsvSuite:
    working: Version
    workloads: list[Workload]
    uses_numba: bool


@cache
def read_suite(folder: Path) -> AsvSuite:
    """The first call has it made, by a process of its own that imports the working tree."""
    if not (folder / "suite.pickle").exists():
        done = subprocess.run(
            [sys.executable, "-P", "-m", "vecladder.history.workloads"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=os.environ | {"PYTHONIOENCODING": OUTPUT_ENCODING},
        )
        if done.returncode:
            raise UsageError(done.stderr.strip() or "loading the ladders crashed the interpreter")
    suite: AsvSuite = pickle.loads((folder / "suite.pickle").read_bytes())
    return suite


def session_folder() -> Path:
    if SESSION not in os.environ:
        raise UsageError('asv.conf.json needs "plugins": [".vecladder.history.plugin"]')
    return Path(os.environ[SESSION])
