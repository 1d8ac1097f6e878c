"""`vecladder gate`."""

import math
from pathlib import Path
from typing import Any

import click


def _factor(_context: click.Context, _option: click.Parameter, value: float) -> float:
    if not 1 < value < math.inf:
        raise click.BadParameter("it is a ratio above 1, such as 1.1 for 10% slower")
    return value


@click.command()
@click.argument("base")
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
@click.option(
    "--max-slowdown",
    type=float,
    default=1.1,
    callback=_factor,
    help="The ratio of time or memory that fails [1.1]. A ladder's MAX_SLOWDOWN comes first.",
)
@click.option(
    "--threads", type=click.IntRange(1, 1024), help="For BLAS and Numba [the free cores]."
)
@click.option("--every-size", is_flag=True, help="Also run the sizes at which a call is slow.")
@click.option("--markdown", type=Path, metavar="FILE", help="Also write it for a pull request.")
def gate(base: str, targets: tuple[str, ...], **options: Any) -> int:
    """Compare the working tree with the commit BASE: results, time and memory.

    Exit status: 0 pass, 1 a rung is slower, takes more memory, has changed or is gone,
    2 broken, 3 the times are too noisy to judge.
    """
    from vecladder.gate.run import run_gate

    return run_gate(base, targets, **options)
