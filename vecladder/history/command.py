"""`vecladder history` and `vecladder init`."""

import re
from pathlib import Path
from typing import Any

import click


def _machine(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    if name is not None and not re.fullmatch(r"\w[\w.-]*", name):
        raise click.BadParameter("it names a folder: use letters, digits, dots and dashes")
    return name


@click.command()
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
@click.option(
    "--commits",
    type=click.IntRange(1),
    default=20,
    help="How many, of the latest that changed what the ladders run [20].",
)
@click.option(
    "--out",
    type=Path,
    metavar="DIR",
    help="Where the results and the page are kept [reports/history in the project].",
)
@click.option("--minutes", type=click.FloatRange(0), help="Start no more commits after this time.")
@click.option("--machine", callback=_machine, help="The name to record under [the processor's].")
@click.option("--dry-run", is_flag=True, help="Only list the commits and their ladders.")
def history(targets: tuple[str, ...], **options: Any) -> int:
    """Time the project's ladders at its commits with asv, and write a page with the steps."""
    from vecladder.history.run import record_history

    return record_history(targets, **options)


@click.command()
def init() -> None:
    """Set up this project: its table, a first ladder, and what `asv run` needs."""
    from vecladder.history.init import set_up

    for line in set_up(Path.cwd().resolve()):
        click.echo(line)
