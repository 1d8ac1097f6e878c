"""`vecladder explain`. Its imports wait until it runs, so that `--help` stays quick."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from vecladder.errors import RungFailed, UsageError
from vecladder.options import Whole, seed_option, timeout_option
from vecladder.settings import LARGEST_SIZE, Settings

if TYPE_CHECKING:
    from vecladder.load.ladder import Ladder


@click.command(short_help="Show where a function spends its time, and why.")
@click.argument("target", metavar="FILE")
@click.option(
    "--size",
    type=Whole(1, LARGEST_SIZE),
    help="The n to give setup."
    "  [default: for each function, the largest at which a call takes under 0.1 s]",
)
@click.option(
    "--rung",
    "rungs",
    multiple=True,
    metavar="NAME",
    help="Explain only the function of this name. It can be given several times.",
)
@seed_option
@timeout_option
def explain(
    target: str, size: int | None, rungs: tuple[str, ...], seed: int, timeout: float
) -> int:
    """Show each line's share of the time, the loop to remove first, and what Numba makes of it.

    FILE is a Python file with setup(n, rng), which returns the arguments at size n, and one
    function or several. The name of a built-in ladder works too.

    \b
    Example:
      vecladder explain nearest.py --rung loops
    """
    from contextlib import closing

    from vecladder.commands import exit_status
    from vecladder.load.targets import ladder_files
    from vecladder.measure.threads import with_free_cores
    from vecladder.profiling.plan import explain_ladder
    from vecladder.terminal import TerminalProgress, standard_output
    from vecladder.worker.manager import Worker
    from vecladder.worker.numba_cache import cache_folder

    file, *others = ladder_files([target])
    if others:
        raise UsageError(f"{target} holds {len(others) + 1} ladders: name one, such as {file.stem}")
    settings, why_fewer = with_free_cores(
        Settings((size,) if size else None, seed, timeout=timeout)
    )
    cache = {"NUMBA_CACHE_DIR": str(cache_folder(file.resolve()))}
    worker = Worker(partial(_load, file, rungs), settings, environment=cache)
    with closing(worker), TerminalProgress(1, None) as live:
        try:
            explanation = explain_ladder(worker, settings, partial(live.step, file.stem))
        except RungFailed as failed:
            raise UsageError(f"{file} could not be run: its process {failed.summary}") from None
    timing = explanation.timing
    timing.notes += [why_fewer] if why_fewer else []
    explanation.print(standard_output())
    # If Numba's copy disagrees, that is no fault of the user's, and leaves the exit status alone.
    timing.rungs = [rung for rung in timing.rungs if rung.name in explanation.rungs]
    return exit_status([timing])


def _load(file: Path, names: tuple[str, ...], settings: Settings) -> "Ladder":
    from vecladder.load.constants import checked_names
    from vecladder.load.file import load_ladder
    from vecladder.profiling.njit import with_njit

    ladder = load_ladder(file, settings, fewest_rungs=1)
    chosen = checked_names(names, "--rung", list(ladder.rungs)) or ladder.rungs
    ladder.rungs = {name: rung for name, rung in ladder.rungs.items() if name in chosen}
    return with_njit(ladder)
