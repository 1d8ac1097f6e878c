"""asv's commands, run on the checkout in the current folder with a results folder of our choice."""

import re
import tempfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from asv import util
from asv.config import Config
from asv.console import log
from asv.environment import get_environments
from asv.machine import MachineCollection

from benchmarks.history.machine import describe
from vecladder.errors import UsageError

_show_progress = cache(log.enable)  # every further call would repeat every line


def time_name(kernel: str, rung: str) -> str:
    return f"ladders.{kernel}.time_{rung}"


def memory_name(kernel: str, rung: str) -> str:
    return f"ladders.{kernel}.track_bytes_{rung}"


def choose_kernels(wanted: list[str], known: Iterable[str]) -> list[str]:
    known = sorted(known)
    if unknown := [name for name in wanted if name not in known]:
        raise UsageError(f"there is no kernel {unknown[0]}; there are: {', '.join(known)}")
    return wanted or known


def run_asv(
    command: Any,
    results: Path,
    names: Iterable[str],
    machine: str | None = None,
    threads: int | None = None,
    **options: Any,
) -> None:
    """Run the named benchmarks. asv's status is dropped: only the results say what happened."""
    description = describe(machine)
    _show_progress()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            machines = f"{scratch}/machines.json"  # the user's own file may hold the host name
            MachineCollection.save(description["machine"], description, machines)
            conf = Config.load()
            conf.results_dir = str(results)
            if threads:
                for variable in ("NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
                    conf.matrix["env_nobuild"][variable] = str(threads)
            if len(list(get_environments(conf, None))) != 1:
                raise UsageError("asv.conf.json must describe exactly one environment for this")
            command.run(
                conf,
                bench=[f"^{re.escape(name)}$" for name in names] or ["just-discover"],
                machine=description["machine"],
                _machine_file=machines,
                **options,
            )
    except (util.UserError, util.ProcessError) as error:
        raise UsageError(f"asv could not run: {error}") from None
    finally:
        log.flush()
