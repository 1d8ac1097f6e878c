"""`make calibration`: how often a timing finds a difference that is, or is not, there."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import click

from benchmarks.calibration.planted import UNITS
from vecladder.measure.environment import new_results
from vecladder.measure.statistics import CLEAR_RATIO
from vecladder.measure.threads import with_free_cores
from vecladder.plan.suite import run_suite
from vecladder.settings import Settings
from vecladder.terminal import TerminalProgress

HERE = Path(__file__).parent
WORKLOADS = ("interpreter", "memory", "blas")
EFFECTS = list(UNITS)[1:]
Tally = Counter[tuple[str, str]]
"""(tool, effect): the comparisons in which the tool called the rungs different."""


@click.command()
@click.option("--comparisons", default=100, help="For each effect, over all conditions.")
@click.option("--budget", default=3.0, help="Seconds of sampling, shared by the four rungs.")
@click.option("--threads", type=int, help="For vecladder, in place of one for each free core.")
@click.option("--tool", type=click.Choice(["vecladder", "pytest-benchmark"]), help="Only this one.")
@click.option("--workload", "only", type=click.Choice(WORKLOADS), help="Only this one.")
def main(
    comparisons: int, budget: float, threads: int | None, tool: str | None, only: str | None
) -> None:
    conditions = list(product([only] if only else WORKLOADS, ("idle", "loaded")))
    total: Tally = Counter()
    for i, (workload, load) in enumerate(conditions[:comparisons]):
        count, tally = len(range(i, comparisons, len(conditions))), Tally()
        with _one_core(load):
            if tool != "pytest-benchmark":
                tally.update(_vecladder(workload, count, budget, threads))
            if tool != "vecladder":
                tally.update(_pytest_benchmark(workload, count))
        _show(f"{workload}, {load}", tally, count)
        total.update(tally)
    _show("all", total, comparisons)


def _vecladder(workload: str, count: int, budget: float, threads: int | None) -> Tally:
    """Each comparison is a whole `vecladder run`, with its three fresh processes."""
    tally, seconds = Tally(), []
    for _ in range(count):
        start = time.perf_counter()
        settings, _ = with_free_cores(Settings(budget=budget, processes=3, threads=threads))
        results = new_results(settings, HERE)
        with TerminalProgress(1, console=None) as live:
            run_suite([HERE / f"{workload}.py"], settings, results, live)
        seconds.append(time.perf_counter() - start)
        if problem := results.ladders[0].problem:
            raise click.ClickException(f"{workload}: {problem}")
        for rung in results.ladders[0].rungs[1:]:
            found = rung.points[0].comparison
            right_way = found == "slower" or (found == "faster" and rung.name == "identical")
            tally["vecladder", rung.name] += right_way
    click.echo(f"{workload}: {sum(seconds) / count:.1f} s a run, at most {max(seconds):.1f} s")
    return tally


def _pytest_benchmark(workload: str, count: int) -> Tally:
    """It gives no interval, so a difference is a statistic that moved by more than our margin."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "benchmarks.json")
        options = ["--benchmark-only", f"--benchmark-json={output}"]
        subprocess.run(
            [sys.executable, "-m", "pytest", HERE / "with_pytest_benchmark.py", *options],
            env=os.environ | {"WORKLOAD": workload, "COMPARISONS": str(count)},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        cases = json.loads(output.read_bytes())["benchmarks"]
    stats = {
        (case["params"]["comparison"], case["params"]["rung"]): case["stats"] for case in cases
    }
    tally = Tally()
    for comparison, effect, statistic in product(range(count), EFFECTS, ("median", "min")):
        ratio = stats[comparison, effect][statistic] / stats[comparison, "base"][statistic]
        different = ratio > CLEAR_RATIO or (effect == "identical" and ratio < 1 / CLEAR_RATIO)
        tally[f"pytest-benchmark, {statistic}", effect] += different
    return tally


@contextmanager
def _one_core(load: str) -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass" * (load == "loaded")]) as hog:
        try:
            yield
        finally:
            hog.kill()


def _show(condition: str, tally: Tally, count: int) -> None:
    for tool in dict.fromkeys(tool for tool, _ in tally):
        found = ", ".join(f"{effect} {tally[tool, effect]}" for effect in EFFECTS)
        click.echo(f"{condition:20} {tool:25} called different, of {count}: {found}")


if __name__ == "__main__":
    main()
