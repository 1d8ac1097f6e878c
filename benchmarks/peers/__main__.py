"""`make peers`: each kernel's top rung against its peers, and against `full_numpy` in a sweep."""

import importlib
import os
from pathlib import Path

import click

from vecladder.load.targets import built_in_files
from vecladder.measure.threads import thread_environment, usable_cores
from vecladder.results.model import MatchResult
from vecladder.settings import Settings
from vecladder.units import duration, times

_PACKAGES = ("jax", "scikit-learn", "stepmix", "pandas", "bottleneck", "hmmlearn")


@click.command()
@click.argument("kernels", nargs=-1, type=click.Choice([file.stem for file in built_in_files()]))
@click.option("--sweep/--no-sweep", default=None, help="Only the sweep, or only the peers.")
@click.option("--budget", default=2.0, help="Seconds of sampling for a match; a cell gets 1/20.")
@click.option("--out", type=Path, help="Write results.json and index.html here.")
def main(kernels: tuple[str, ...], sweep: bool | None, budget: float, out: Path | None) -> None:
    # Before NumPy is imported. JAX always takes every core, so all the others get as many.
    os.environ.update(thread_environment(usable_cores()))
    from benchmarks.peers.race import run_cell, run_match
    from vecladder.measure.environment import new_results
    from vecladder.report import write_report
    from vecladder.results.store import ResultFolder

    here = Path(__file__).parent
    files = [file for file in built_in_files() if not kernels or file.stem in kernels]
    names = {file.stem for file in files}
    families = [
        importlib.import_module(f"benchmarks.peers.{family}")
        for family in dict.fromkeys(file.parent.name for file in files)
        if (here / f"{family}.py").exists()
    ]
    matches = [m for f in families for m in f.MATCHES if m.kernel in names and sweep is not True]
    cells = [c for f in families for c in f.CELLS if c.kernel in names and sweep is not False]

    folder = ResultFolder(out) if out else None
    results = new_results(Settings(), here, _PACKAGES)
    try:
        for match in matches:
            results.matches.append(outcome := run_match(match, budget))
            _show(outcome)
        for cell in cells:
            results.matches.append(outcome := run_cell(cell, budget / 20))
            if not outcome.met:
                _show(outcome)
    finally:
        results.complete = len(results.matches) == len(matches) + len(cells)
        if folder and results.matches:
            folder.save(results)
            click.echo(f"Report: {write_report([results], folder.path)}")
    for is_sweep, label in (
        (False, "matches meet their targets"),
        (True, "cells of the sweep won"),
    ):
        if met := [match.met for match in results.matches if match.sweep == is_sweep]:
            click.echo(f"{sum(met)} of {len(met)} {label}")


def _show(match: MatchResult) -> None:
    limit = match.over_memory_limit
    click.echo(
        f"{'met   ' if match.met else 'MISSED'} {match.kernel}, {match.case}: "
        f"{duration(match.seconds.value)}"
        + (f", {times(limit)} the time of only moving the bytes" if limit else "")
    )
    for peer in match.peers:
        found = peer.failure
        if peer.seconds and peer.ratio:
            found = f"{duration(peer.seconds.value):>9} {times(peer.ratio.value):>7}"
        target = f"  (target {times(peer.target)})" if peer.target else ""
        click.echo(f"         {peer.name:44} {found}{target}")


if __name__ == "__main__":
    main()
