"""What benchmark processes share on disk: the inputs, and the machine code of one `impls`."""

import hashlib
import importlib.util
import json
import os
import pickle
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

_CHECKOUT = Path(__file__).resolve().parents[2]


def planned_benchmarks() -> list[dict[str, Any]]:
    """The working tree's benchmarks, as `benchmarks.history.workloads` describes them."""
    return json.loads((_workloads() / "benchmarks.json").read_bytes())


def load_arguments(kernel: str, n: int) -> tuple[Any, ...]:
    return pickle.loads((_workloads() / f"{kernel}-{n}.pickle").read_bytes())


def separate_machine_code() -> None:
    """Give the installed sources a Numba cache of their own. Call it before importing Numba.

    Numba's cache outlives a reinstall and does not notice a callee that changed in another file.
    """
    installed = importlib.util.find_spec("impls")
    folders = map(Path, installed.submodule_search_locations or []) if installed else []
    os.environ["NUMBA_CACHE_DIR"] = str(_CHECKOUT / ".asv" / "numba" / _digest(*folders))


@cache
def _workloads() -> Path:
    """Inputs come from the working tree's `setup`, so that every commit gets the same arrays."""
    sources = _digest(_CHECKOUT / "impls", _CHECKOUT / "benchmarks")
    folder = _CHECKOUT / ".asv" / "workloads" / sources
    if not (folder / "benchmarks.json").exists():
        shutil.rmtree(folder.parent, ignore_errors=True)
        command = [sys.executable, "-m", "benchmarks.history.workloads", str(folder)]
        subprocess.run(command, cwd=_CHECKOUT, check=True)
    return folder


def _digest(*folders: Path) -> str:
    digest = hashlib.sha256()
    for folder in folders:
        for file in sorted(folder.rglob("*.py")):
            digest.update(f"\0{file.relative_to(folder)}\0".encode() + file.read_bytes())
    return digest.hexdigest()[:16]
