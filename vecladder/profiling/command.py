"""`vecladder explain`. Its imports wait until it runs, so that `--help` stays quick."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from vecladder.errors import RungFailed, UsageError
from vecladder.settings import LARGEST_SIZE, Settings

if TYPE_CHECKING:
    from vecladder.load.ladder import Ladder


@click.command()
@click.argument("target", metavar="FILE")
@click.option(
    "--size",
    type=click.IntRange(1, LARGEST_SIZE),
    metavar="N",
    help="Use this size [for each rung, the largest that takes under 0.1 s].",
)
@click.option("--rung", "rungs", multiple=True, metavar="NAME", help="Only this one. Repeatable.")
@click.option("--seed", type=click.IntRange(0, 2**62), default=0, help="Seeds setup's rng [0].")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 1e9, min_open=True),
    default=Settings.timeout,
    help=f"Seconds after which a call counts as hanging [{Settings.timeout:g}].",
)
def explain(
    target: str, size: int | None, rungs: tuple[str, ...], seed: int, timeout: float
) -> int:
    """Show where each function spends its time, why, and what numba.njit does for a loop.

    FILE has setup(n, rng) and one function or several. A built-in ladder's name works too.
    """
    from contextlib import closing

    from vecladder.commands import exit_status
    from vecladder.load.targets import ladder_files
    from vecladder.measure.environment import new_results
    from vecladder.profiling.explanation import Explanation
    from vecladder.profiling.plan import explain_ladder
    from vecladder.terminal import TerminalProgress, standard_output
    from vecladder.worker.manager import Worker
    from vecladder.worker.numba_cache import cache_folder

    file, *others = ladder_files([target])
    if others:
        raise UsageError(f"{target} holds {len(others) + 1} ladders: name one, such as {file.stem}")
    settings = Settings((size,) if size else None, seed, timeout=timeout)
    environment = new_results(settings, file.resolve().parent).environment
    cache = {"NUMBA_CACHE_DIR": str(cache_folder(file.resolve()))}
    worker = Worker(partial(_load, file, rungs), settings, environment=cache)
    with closing(worker), TerminalProgress(1, None) as live:
        try:
            timing, explained = explain_ladder(
                worker, settings, environment, partial(live.step, file.stem)
            )
        except RungFailed as failed:
            raise UsageError(f"{file} could not be run: its process {failed.summary}") from None
    Explanation({rung.name: rung for rung in explained}, timing).print(standard_output())
    # What Numba makes of a rung is an answer, and no fault of the user's.
    timing.rungs = [rung for rung in timing.rungs if any(rung.name == e.name for e in explained)]
    return exit_status([timing])


def _load(file: Path, names: tuple[str, ...], settings: Settings) -> "Ladder":
    from vecladder.load.constants import checked_names
    from vecladder.load.file import load_ladder
    from vecladder.profiling.njit import with_njit

    ladder = load_ladder(file, settings, fewest_rungs=1)
    chosen = checked_names(names, "--rung", list(ladder.rungs)) or ladder.rungs
    ladder.rungs = {name: rung for name, rung in ladder.rungs.items() if name in chosen}
    return with_njit(ladder)
