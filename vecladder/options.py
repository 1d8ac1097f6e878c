"""The types and options that several commands share."""

import math
from typing import Any

import click

from vecladder.settings import Settings


class Positive(click.ParamType):
    """Unlike `click.FloatRange`, it refuses nan and inf."""

    name = "number"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        number = click.FLOAT.convert(value, param, ctx)
        if not 0 < number < math.inf:
            self.fail(f"{value} is not a finite number above 0", param, ctx)
        return number


class Whole(click.ParamType):
    """A `click.IntRange` that keeps its far-off limits out of `--help`."""

    name = "N"

    def __init__(self, lowest: int, highest: int | None = None) -> None:
        self._range = click.IntRange(lowest, highest)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        return self._range.convert(value, param, ctx)


THREAD_COUNT = Whole(1, 1024)

seed_option = click.option(
    "--seed",
    type=Whole(0, 2**62),
    default=0,
    show_default=True,
    help="The seed of the rng that setup gets.",
)
timeout_option = click.option(
    "--timeout",
    type=Positive(),
    metavar="SECONDS",
    default=f"{Settings.timeout:g}",
    show_default=True,
    help="A call that takes longer counts as hanging.",
)
