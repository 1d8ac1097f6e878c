"""`vecladder history` and `vecladder init`."""

import re
from pathlib import Path
from typing import Any

import click

from vecladder.options import Whole


def _machine(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    if name is not None and not re.fullmatch(r"\w[\w.-]*", name):
        raise click.BadParameter("it names a folder: use letters, digits, dots and dashes")
    return name


def _minutes(
    _context: click.Context, _option: click.Parameter, value: float | None
) -> float | None:
    if value is not None and not value >= 0:
        raise click.BadParameter(f"{value} is not a number of 0 or more")
    return value


@click.command(short_help="Time a repository's commits, and chart them.")
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
@click.option(
    "--commits",
    type=Whole(1),
    default=20,
    show_default=True,
    help="How many, of the latest that changed what the ladders run.",
)
@click.option(
    "--out",
    type=Path,
    metavar="DIR",
    help="Where the results and the page are kept.  [default: reports/history in the project]",
)
@click.option(
    "--minutes",
    type=float,
    callback=_minutes,
    metavar="M",
    help="Start no more commits after this time.",
)
@click.option(
    "--machine",
    callback=_machine,
    metavar="NAME",
    help="The name to record under.  [default: the processor's]",
)
@click.option("--dry-run", is_flag=True, help="Only list the commits and their ladders.")
def history(targets: tuple[str, ...], **options: Any) -> int:
    """Time your ladders at past commits with asv, and name the commits that changed a time.

    A TARGET is a ladder's name, file or folder. Without one, all ladders under [tool.vecladder]
    in pyproject.toml are timed.

    \b
    Example:
      vecladder history --commits 50
    """
    from vecladder.history.run import record_history

    return record_history(targets, **options)


@click.command(short_help="Set up a repository for gate and history.")
def init() -> None:
    """Add [tool.vecladder] to pyproject.toml, a first ladder, and what `asv run` needs.

    It replaces no file.
    """
    from vecladder.history.init import set_up

    for line in set_up(Path.cwd().resolve()):
        click.echo(line)
