"""`make peers`: each kernel's top rung against its peers, and against its own rungs in a sweep."""

import importlib
import os
from contextlib import ExitStack
from pathlib import Path

import click

from vecladder.load.targets import built_in_files
from vecladder.measure.machine import usable_cores
from vecladder.measure.threads import thread_environment
from vecladder.results.model import MatchResult
from vecladder.settings import Settings
from vecladder.units import duration, times

_PACKAGES = (
    "jax",
    "scikit-learn",
    "stepmix",
    "pandas",
    "bottleneck",
    "hmmlearn",
    "torch",
    "numbagg",
    "simsimd",
    "faiss-cpu",
)


@click.command()
@click.argument("kernels", nargs=-1, type=click.Choice([file.stem for file in built_in_files()]))
@click.option("--sweep/--no-sweep", default=None, help="Only the sweep, or only the peers.")
@click.option(
    "--budget",
    default=2.0,
    help="Seconds of sampling for a match. An input of the sweep gets 1/40, or 1/5 if close.",
)
@click.option("--out", type=Path, help="Write results.json and index.html here.")
def main(kernels: tuple[str, ...], sweep: bool | None, budget: float, out: Path | None) -> None:
    # Before NumPy is imported. Every library gets every core.
    os.environ.update(thread_environment(usable_cores()))
    from benchmarks.peers.measure import run_match, run_sweep_match
    from vecladder.measure.environment import new_results
    from vecladder.output.reports import RunFolder

    here = Path(__file__).parent
    files = [file for file in built_in_files() if not kernels or file.stem in kernels]
    names = {file.stem for file in files}
    families = [
        importlib.import_module(f"benchmarks.peers.{family}")
        for family in dict.fromkeys(file.parent.name for file in files)
        if (here / f"{family}.py").exists()
    ]
    matches = [m for f in families for m in f.MATCHES if m.kernel in names and sweep is not True]
    swept = [m for f in families for m in f.SWEEP if m.kernel in names and sweep is not False]

    results = new_results(Settings(), here, _PACKAGES)
    with ExitStack() as stack:
        folder = stack.enter_context(RunFolder(out)) if out else None
        try:
            for match in matches:
                results.matches.append(outcome := run_match(match, budget))
                _show(outcome)
            for match in swept:
                results.matches.append(outcome := run_sweep_match(match, budget / 40))
                if not outcome.met:
                    _show(outcome)
        finally:
            results.complete = len(results.matches) == len(matches) + len(swept)
            if folder and results.matches:
                click.echo(f"Report: {folder.finish(results)}")
    _sum_up(results.matches)


def _sum_up(outcomes: list[MatchResult]) -> None:
    from benchmarks.peers.targets import FALLBACK, reaches

    if matches := [match for match in outcomes if not match.sweep]:
        met, near = sum(m.met for m in matches), sum(reaches(m, FALLBACK) for m in matches)
        click.echo(
            f"{met} of {len(matches)} matches meet their targets (wanted: nine in ten), and "
            f"{near - met} of the other {len(matches) - met} reach {times(FALLBACK)} (wanted: all)"
        )
    if swept := [match.met for match in outcomes if match.sweep]:
        click.echo(f"Ahead, or within 5 µs, on {sum(swept)} of the sweep's {len(swept)} inputs")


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
