"""Choose each asv benchmark's size, and save its input with a fingerprint.

The suite runs this in a process of its own, where `impls` is the working tree's. Only the
packages in asv.conf.json's matrix are installed there.
"""

import hashlib
import json
import pickle
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from benchmarks.built_in import ladders, sizes_of

# Larger inputs would fill the disk, and time the memory bus more than the code.
LARGEST_INPUT = 16 * 2**20
_TRACING_SLOWS_LOOPS = 10
_LEVELS = 1024


def save_workloads(folder: Path) -> None:
    folder.mkdir(parents=True)
    planned = [each for item in ladders().items() for each in plan(*item, folder)]
    unfinished = folder / "benchmarks.part"  # the finished file vouches for all the others
    unfinished.write_text(json.dumps(planned))
    unfinished.rename(folder / "benchmarks.json")


def plan(kernel: str, ladder: ModuleType, folder: Path) -> Iterator[dict[str, Any]]:
    """Describe one kernel's benchmarks, and save their inputs in `folder`."""

    @cache
    def pickled(n: int) -> bytes:
        return pickle.dumps(ladder.setup(n, np.random.default_rng(0)))

    @cache
    def saved(n: int) -> str:
        (folder / f"{kernel}-{n}.pickle").write_bytes(pickled(n))
        return fingerprint((n, pickle.loads(pickled(n))))

    def largest(rung: str, limit: float = float("inf")) -> int:
        smallest, *others = sizes_of(ladder, rung)
        fitting = (n for n in others[::-1] if n <= limit and len(pickled(n)) <= LARGEST_INPUT)
        return next(fitting, smallest)

    def benchmark(measure: str, rung: str, n: int) -> dict[str, Any]:
        names = {"measure": measure, "module": ladder.__name__, "kernel": kernel, "rung": rung}
        return {**names, "n": n, "workload": saved(n)}

    for rung in ladder.__all__:
        n = largest(rung)
        yield benchmark("time", rung, n)
        if rung == ladder.__all__[0]:
            n = largest(rung, n / _TRACING_SLOWS_LOOPS)
        yield benchmark("track_bytes", rung, n)
    yield benchmark("time", "highest", largest(ladder.__all__[-1]))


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
    array = np.asarray(value)
    yield f"{array.dtype.name} {array.shape} {array.flags.c_contiguous}".encode()
    if array.dtype.kind in "fc":
        yield from _coarse(array.real)
        if array.dtype.kind == "c":
            yield from _coarse(array.imag)
    elif array.dtype.kind in "biu":
        yield array.astype("<i8").tobytes()
    else:
        yield repr(array.tolist()).encode()


def _coarse(array: np.ndarray) -> Iterator[bytes]:
    """The range, and each value's place in it. Few levels mean few values on the edge of one."""
    finite = np.isfinite(array)
    yield finite.tobytes() + repr(array[~finite].tolist()).encode()
    if (values := array[finite].astype(np.float64)).size:
        low, high = values.min(), values.max()
        yield f"{low:.6g} {high:.6g}".encode()
        yield np.rint((values - low) / (high - low or 1) * _LEVELS).astype("<i2").tobytes()


if __name__ == "__main__":
    save_workloads(Path(sys.argv[1]))
