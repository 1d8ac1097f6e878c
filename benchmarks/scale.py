"""`python -m benchmarks.scale`: the time and memory of `run` and `compare` at 1× and 10× a job.

Each case enlarges one thing. The rungs are trivial and the budget is small, so that what grows is
vecladder's own work.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import click
import psutil

from vecladder.units import duration, memory

_BUDGET = 0.1
_POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Job:
    ladders: int = 1
    rungs: int = 2
    sizes: tuple[int, ...] = (100,)
    combinations: int = 1
    data: str = "rng.random(n)"
    reference: str = "x.sum()"
    rewrite: str = "np.add.reduce(x)"

    def source(self) -> str:
        """A ladder file. Run as a script, it calls `compare` once for each ladder."""
        names = [f"rung_{i}" for i in range(self.rungs)]
        bodies = [self.reference, *[self.rewrite] * (self.rungs - 1)]
        grid = {"k": list(range(self.combinations))} if self.combinations > 1 else None
        return "\n".join(
            [
                "import numpy as np",
                f"SIZES = {self.sizes}",
                f"PARAMS = {grid}" if grid else "",
                f"def setup(n, rng, k=0): return ({self.data},)",
                *(
                    f"def {name}(x): return {body}"
                    for name, body in zip(names, bodies, strict=True)
                ),
                "if __name__ == '__main__':",
                "    import vecladder",
                f"    for _ in range({self.ladders}):",
                f"        print(vecladder.compare([{', '.join(names)}], setup, SIZES,",
                f"                                params={grid}, budget={_BUDGET}))",
            ]
        )


_DOUBLED = Job(reference="2 * x", rewrite="x + x")
_LIST = Job(data="rng.random(n).tolist()", reference="sum(x)", rewrite="np.sum(x)")
_ARRAYS = Job(
    data="[rng.random(3 + i % 5) for i in range(n)]",
    reference="[a.sum() for a in x]",
    rewrite="[np.add.reduce(a) for a in x]",
)

CASES = {
    "ladders": lambda times: Job(ladders=20 * times),
    "rungs": lambda times: Job(rungs=5 * times, sizes=(10, 100, 1000)),
    "sizes": lambda times: Job(sizes=tuple(range(100, 100 + 5 * times))),
    "grid": lambda times: Job(combinations=10 * times),
    "bytes-summed": lambda times: Job(sizes=(6_250_000 * times,)),
    "bytes-doubled": lambda times: replace(_DOUBLED, sizes=(6_250_000 * times,)),
    "list": lambda times: replace(_LIST, sizes=(100_000 * times,)),
    "small-arrays": lambda times: replace(_ARRAYS, sizes=(10_000 * times,)),
}


@click.command(help=__doc__)
@click.argument("cases", nargs=-1, type=click.Choice(list(CASES)))
@click.option("--only", type=click.Choice(["run", "compare"]), help="Measure only this way in.")
def main(cases: tuple[str, ...], only: str | None) -> None:
    for case in cases or CASES:
        for way in [only] if only else ["run", "compare"]:
            (seconds, peak), (more_seconds, higher_peak) = (
                measure(CASES[case](times), way) for times in (1, 10)
            )
            click.echo(
                f"{case:14} {way:8} {duration(seconds):>7} → {duration(more_seconds):>7} "
                f"({more_seconds / seconds:4.1f}×) {memory(peak):>9} → {memory(higher_peak):>8}"
            )


def measure(job: Job, way: str) -> tuple[float, int]:
    """The seconds that the job takes, and the most bytes that all its processes hold together."""
    with tempfile.TemporaryDirectory() as folder:
        for i in range(job.ladders):
            Path(folder, f"ladder_{i}.py").write_text(job.source(), encoding="utf-8")
        run = ["-m", "vecladder", "run", ".", "--budget", str(_BUDGET), "--processes", "1"]
        command = [sys.executable, *(run if way == "run" else ["ladder_0.py"])]
        start, peak = time.perf_counter(), 0
        with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                with suppress(psutil.Error):  # one of them has just ended
                    processes = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(each.memory_info().rss for each in processes))
                time.sleep(_POLL_SECONDS)
        if process.returncode:
            raise click.ClickException(f"{way} exited with {process.returncode} on {job}")
        return time.perf_counter() - start, peak


if __name__ == "__main__":
    main()
