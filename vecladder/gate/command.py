"""`vecladder gate`."""

import math
from pathlib import Path
from typing import Any

import click

from vecladder.options import THREAD_COUNT


def _factor(_context: click.Context, _option: click.Parameter, value: float) -> float:
    if not 1 < value < math.inf:
        raise click.BadParameter("it is a ratio above 1, such as 1.1 for 10% slower")
    return value


@click.command(short_help="Fail if the working tree is slower than a commit.")
@click.argument("base")
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
@click.option(
    "--max-slowdown",
    type=float,
    default=1.1,
    show_default=True,
    metavar="RATIO",
    callback=_factor,
    help="The ratio of time or memory that fails. A ladder's MAX_SLOWDOWN comes first.",
)
@click.option("--threads", type=THREAD_COUNT, help="For BLAS and Numba.  [default: the free cores]")
@click.option("--every-size", is_flag=True, help="Also run the sizes at which a call is slow.")
@click.option("--markdown", type=Path, metavar="FILE", help="Also write it for a pull request.")
def gate(base: str, targets: tuple[str, ...], **options: Any) -> int:
    """Compare your files with the commit BASE: results, time and memory.

    A TARGET is a ladder's name, file or folder. Without one, all ladders under [tool.vecladder]
    in pyproject.toml are compared.

    \b
    Example:
      vecladder gate main

    Exit status: 0 pass, 1 a rung is slower, takes more memory, has changed or is gone,
    2 broken, 3 the times are too noisy to judge.
    """
    from vecladder.gate.run import run_gate

    return run_gate(base, targets, **options)
