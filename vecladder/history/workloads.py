"""Choose each asv benchmark's size, and save its input with a fingerprint.

This runs in a process of its own, on the working tree, so that every commit gets the same input.
"""

import hashlib
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal

import numpy as np

from vecladder.errors import UsageError, user_traceback
from vecladder.history.session import PROJECT, AsvSuite, Workload, session_folder
from vecladder.load.file import load_ladder
from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Ladder
from vecladder.load.targets import required_files
from vecladder.plan.grid import combinations
from vecladder.project.config import Project, required_project
from vecladder.project.imports import Version
from vecladder.project.ladders import (
    is_code_under_test,
    label,
    ladder_name,
    pickled_arguments,
    save_arguments,
    setup_from,
)
from vecladder.project.versions import working_version
from vecladder.results.model import HIGHEST
from vecladder.settings import Settings

# Larger inputs would fill the disk, and measure the memory's speed more than the code's.
LARGEST_INPUT = 16 * 2**20
_UNDECLARED_SIZES = (10, 100, 1000)
_TRACING_SLOWS_LOOPS = 10
_LEVELS = 1024


def save_suite(project: Project, folder: Path) -> None:
    files = required_files(project)
    working = working_version(project, Path(tempfile.mkdtemp(dir=folder)))
    is_codes = [is_code_under_test(file, project, working) for file in files]
    os.environ.update(working.environment())
    working.activate()
    workloads: list[Workload] = []
    for file, is_code in zip(files, is_codes, strict=True):
        loaded = load_ladder(file, fewest_rungs=1)
        loaded.name = ladder_name(file, files, project)
        for settings in combinations(loaded.grid, Settings()):
            ladder = loaded.with_params(settings.params)
            try:
                workloads += workloads_of(ladder, file, is_code, working)
            except Exception as error:
                raise UsageError(f"setup failed in {file}:\n{user_traceback(error)}") from None
    suite = AsvSuite(working, workloads, "numba" in sys.modules)
    (folder / "suite.pickle").write_bytes(pickle.dumps(suite))


def workloads_of(ladder: Ladder, file: Path, is_code: bool, working: Version) -> Iterator[Workload]:
    """Sizes depend on no clock, so that a series means the same on every day and machine."""
    title = label(ladder.name, ladder.params)
    # asv splits a name at dots and dashes, and skips a class whose name starts with _.
    identifier = re.sub(r"\W+", "_", title).strip("_")
    if identifier != title:
        identifier += f"_{fingerprint(title)[:4]}"
    sizes = ladder.sizes or _UNDECLARED_SIZES

    @cache
    def fits(n: int) -> bool:
        inputs = Inputs(ladder.setup, n, 0)
        return (
            inputs.bytes <= LARGEST_INPUT >= len(pickled_arguments(inputs.original, working) or b"")
        )

    @cache
    def saved(n: int) -> tuple[str, Path | None]:
        arguments = Inputs(ladder.setup, n, 0).original
        if path := save_arguments(arguments, working):
            return fingerprint((n, setup_from(path)(n))), path
        # The insides of the project's objects change with its code, and must not end a series.
        return fingerprint((n, *(a for a in arguments if pickled_arguments((a,), working)))), None

    def largest(rung: str, limit: float = float("inf")) -> int:
        limit = min(limit, ladder.max_size.get(rung, limit))
        fitting = takewhile(lambda n: n <= limit and fits(n), sizes)
        return max(fitting, default=min(sizes[0], ladder.max_size.get(rung, sizes[0])))

    def workload(measure: Literal["time", "track_bytes"], rung: str, n: int) -> Workload:
        name = f"ladders.{identifier}.{measure}_{rung}"
        return Workload(name, measure, file, is_code, ladder.params, title, rung, n, *saved(n))

    names = list(ladder.rungs)
    for rung in names:
        n = largest(rung)
        yield workload("time", rung, n)
        yield workload(
            "track_bytes", rung, largest(rung, n / _TRACING_SLOWS_LOOPS) if rung == names[0] else n
        )
    if is_code:  # only then do commits differ in their rungs
        yield workload("time", HIGHEST, largest(names[-1]))


def fingerprint(value: Any) -> str:
    """A digest of arguments that ignores their last bits, which vary with the BLAS and libm."""
    digest = hashlib.sha256()
    for part in _parts(value):
        digest.update(part)
    return digest.hexdigest()[:16]


def _parts(value: Any) -> Iterator[bytes]:
    if isinstance(value, tuple | list):
        yield f"{len(value)} items".encode()
        for item in value:
            yield from _parts(item)
        return
    if isinstance(value, Mapping):
        yield from _parts(list(value.items()))
        return
    if isinstance(value, set | frozenset):  # their order changes from process to process
        yield from _parts(sorted(value, key=repr))
        return
    array = np.asarray(value)
    yield f"{array.dtype.name} {array.shape} {array.flags.c_contiguous}".encode()
    if array.dtype.kind in "fc":
        yield from _coarse(array.real)
        if array.dtype.kind == "c":
            yield from _coarse(array.imag)
    elif array.dtype.kind in "biu":
        yield array.astype("<i8").tobytes()
    else:
        yield re.sub(r"0x[0-9a-fA-F]{6,}", "", repr(array.tolist())).encode()  # no addresses


def _coarse(array: np.ndarray) -> Iterator[bytes]:
    """The range, and each value's level in it. With few levels, few values lie between two."""
    finite = np.isfinite(array)
    yield finite.tobytes() + repr(array[~finite].tolist()).encode()
    if (values := array[finite].astype(np.float64)).size:
        low, high = values.min(), values.max()
        yield f"{low:.6g} {high:.6g}".encode()
        yield np.rint((values - low) / (high - low or 1) * _LEVELS).astype("<i2").tobytes()


if __name__ == "__main__":
    try:
        save_suite(required_project(Path(os.environ[PROJECT])), session_folder())
    except UsageError as error:
        sys.exit(str(error))
