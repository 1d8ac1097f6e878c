"""How often the gate is wrong, and how long it takes: `python -m benchmarks.calibration.gate`.

Each trial is a whole `vecladder gate HEAD LADDER` in a generated repository. A slowdown is planted
by doing a fifth of the work twice.
"""

import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import click

from vecladder.gate.findings import BROKEN, INCONCLUSIVE, REGRESSION
from vecladder.git import environment_without_hook
from vecladder.project.versions import scratch_folder


class Toy(NamedTuple):
    """The source of one generated ladder."""

    input: str
    reference: str
    rewrite: str
    """It lies in the package, where it is repeated five or six times."""
    header: str = ""


_KERNEL = """import math, numba

@numba.njit(parallel=True, cache=True)
def kernel(x):
    total = 0.0
    for i in numba.prange(len(x)):
        total += math.sin(x[i]) ** 2
    return total
"""
KINDS = {
    "python": {
        "total": Toy(
            "rng.random(n).tolist()",
            "total = 0.0\n    for value in x:\n        total += value * value\n    return total",
            "sum([value * value for value in x])",
        ),
        "counts": Toy(
            "rng.integers(50, size=n).tolist()",
            "counts = {}\n    for key in x:\n        counts[key] = counts.get(key, 0) + 1\n"
            "    return counts",
            "dict(collections.Counter(x))",
            "import collections",
        ),
        "lengths": Toy(
            "[str(value) for value in rng.integers(10**6, size=n)]",
            "found = []\n    for word in x:\n        found.append(len(word.strip('1')))\n"
            "    return found",
            "[len(word.strip('1')) for word in x]",
        ),
    },
    "numpy": {
        "scaled": Toy(
            "rng.random((n, 10))",
            "return (x - x.mean(axis=0)) / (1 + x.std(axis=0))",
            "(x - x.mean(axis=0)) / (1 + x.std(axis=0))",
        ),
        "gram": Toy("rng.random((n, 50))", "return x.T.dot(x)", "x.T @ x"),
    },
    "numba": {
        "sines": Toy("rng.random(10 * n)", "return (numpy.sin(x) ** 2).sum()", "kernel(x)", _KERNEL)
    },
}
Toys = dict[str, Toy]
SIZES = (1000, 10_000)
_FAST = (
    "def {name}(x):\n    for _ in range({repeats}):\n        result = {body}\n    return result\n"
)
_LADDER = """import numpy, toy

__all__ = ["loop", "fast"]
SIZES = {sizes}

def setup(n, rng):
    return ({made},)

def loop(x):
    {loop}

def fast(x):
    return toy.{name}(x)
"""
_ASV_CLASS = """
from . import {name} as _{name}

class {title}:
    params = {sizes}
    def setup(self, n):
        self.arguments = _{name}.setup(n, numpy.random.default_rng(0))
    def time_loop(self, n):
        _{name}.loop(*self.arguments)
    def time_fast(self, n):
        _{name}.fast(*self.arguments)
    def peakmem_loop(self, n):
        _{name}.loop(*self.arguments)
    def peakmem_fast(self, n):
        _{name}.fast(*self.arguments)
"""
_PYPROJECT = """[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "toy"
version = "1"
[tool.vecladder]
ladders = ["ladders"]
"""
_ASV = {
    "version": 1,
    "project": "toy",
    "repo": ".",
    "branches": ["HEAD"],
    "plugins": [".vecladder.history.plugin"],  # only to describe the machine
    "environment_type": "virtualenv",
    "matrix": {"req": {"numpy": ""}},
    "build_command": ["python -m hatchling build -t wheel -d {build_cache_dir}"],
    "benchmark_dir": "ladders",
}


def write_package(root: Path, toys: Toys, repeats: int) -> None:
    parts = [
        toy.header + "\n" + _FAST.format(name=name, repeats=repeats, body=toy.rewrite)
        for name, toy in toys.items()
    ]
    (root / "toy/__init__.py").write_text("\n".join(parts))


def make_repository(root: Path, toys: Toys) -> None:
    for folder in ("toy", "ladders"):
        (root / folder).mkdir()
    write_package(root, toys, 5)
    for name, toy in toys.items():
        source = _LADDER.format(name=name, made=toy.input, loop=toy.reference, sizes=SIZES)
        (root / f"ladders/{name}.py").write_text(source)
    classes = [_ASV_CLASS.format(name=n, title=n.title(), sizes=list(SIZES)) for n in toys]
    (root / "ladders/__init__.py").write_text("".join(["import numpy\n", *classes]))
    (root / "pyproject.toml").write_text(_PYPROJECT)
    (root / "asv.conf.json").write_text(json.dumps(_ASV))
    git = ["git", "-c", "user.name=trial", "-c", "user.email=trial@example.org"]
    for step in (["init"], ["add", "."], ["commit", "-m1"], ["commit", "--allow-empty", "-m2"]):
        run(root, *git, *step, check=True)


def run(root: Path, *command: str, check: bool = False) -> tuple[int, float]:
    start = time.perf_counter()
    done = subprocess.run(
        command, cwd=root, env=environment_without_hook(), capture_output=True, check=check
    )
    return done.returncode, time.perf_counter() - start


def statuses(root: Path, toys: Toys, trials: int) -> Iterator[int]:
    for name in islice(cycle(toys), trials):
        yield run(root, sys.executable, "-m", "vecladder", "gate", "HEAD", name)[0]


def race_asv(root: Path) -> None:
    """Its environment and both wheels are ready beforehand, as on a second run."""
    asv = [sys.executable, "-m", "asv"]
    run(root, *asv, "run", "ALL", "--quick", "--dry-run", "--bench", "Total.time_fast", check=True)
    for name, command in [
        ("vecladder gate", [sys.executable, "-m", "vecladder", "gate", "HEAD~1"]),
        ("asv continuous", [*asv, "continuous", "HEAD~1", "HEAD"]),
    ]:
        status, seconds = run(root, *command)
        click.echo(f"{name}, all ladders: {seconds:.1f} s, status {status}")


@click.command(help=__doc__)
@click.option("--kind", type=click.Choice(list(KINDS)), default="python", help="Of rung [python].")
@click.option("--trials", default=50, help="Without and with the slowdown [50 each].")
@click.option("--busy-core", is_flag=True, help="Keep one core busy meanwhile.")
@click.option("--asv", is_flag=True, help="Time it against `asv continuous` instead.")
def main(kind: str, trials: int, busy_core: bool, asv: bool) -> None:
    with scratch_folder() as root, ExitStack() as stack:
        make_repository(root, toys := KINDS[kind])
        if busy_core:
            spinning = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: 0"]))
            stack.callback(spinning.kill)
        if asv:
            return race_asv(root)
        for change, repeats in [("unchanged", 5), ("20% slower", 6)]:
            write_package(root, toys, repeats)
            found = Counter(statuses(root, toys, trials))
            click.echo(
                f"{change}: {found[REGRESSION]} alarms, {found[INCONCLUSIVE]} too noisy "
                f"and {found[BROKEN]} broken in {trials}"
            )


if __name__ == "__main__":
    main()
