"""`vecladder study`. Each study is imported only when it runs, so that `--help` stays quick."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from vecladder.options import Positive, Whole
from vecladder.study.read_options import SEPARATORS


class _CommandWithDataFiles(click.Command):
    """Lets `--data X Y` stand for `--data X --data Y`: click's options take a fixed count."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled_out: list[str] = []
        for word in args:
            after_a_file = spelled_out[-2:-1] == ["--data"]
            if word.startswith("--data="):
                spelled_out += word.split("=", 1)
            elif after_a_file and not word.startswith("-"):
                spelled_out += ["--data", word]
            else:
                spelled_out.append(word)
        return super().parse_args(ctx, spelled_out)


def _finite(context: click.Context, option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise click.BadParameter(f"{value} is not a finite number.")
    return value


def _read_option(name: str, help: str, kind: Any, metavar: str | None = None) -> click.Option:
    """Given twice, it is for the first file and then for the second."""
    return click.Option([name], type=kind, multiple=True, metavar=metavar, help=help)


def _study(name: str, data_help: str) -> Callable[[Callable[..., None]], click.Command]:
    """A subcommand with the options that both studies share."""
    shared = [
        click.Option(
            ["--data"],
            multiple=True,
            type=click.Path(path_type=Path),
            metavar="FILE [FILE]",
            help=data_help,
        ),
        click.Option(
            ["--out"],
            type=click.Path(path_type=Path),
            default=f"reports/{name}-study",
            show_default=True,
            metavar="DIR",
            help="The folder for index.html.",
        ),
        _read_option(
            "--encoding",
            "The encoding of a text file, such as cp1252.  [default: utf-8]",
            str,
            "NAME",
        ),
        _read_option(
            "--separator", "What separates the cells of a table.", click.Choice(list(SEPARATORS))
        ),
        _read_option("--decimal", "A table's decimal mark.", click.Choice(["point", "comma"])),
        _read_option("--skip-rows", "The data start below row N.", Whole(0, 10_000), "N"),
        _read_option("--last-row", "The data end with row N.", Whole(1), "N"),
    ]
    return study.command(name, cls=_CommandWithDataFiles, params=shared)


@click.group(short_help="Fit a line or find clusters, and write it up.")
def study() -> None:
    """Put the built-in kernels to work on their own data or yours, and write one page."""


@_study("regression", "A table, or a features file and a target file.  [default: diabetes]")
@click.option("--x", metavar="COLUMN", help="The feature, by name or number.  [default: the first]")
@click.option("--y", metavar="COLUMN", help="The target, by name or number.  [default: the last]")
@click.option(
    "--rate",
    "--alpha",
    type=Positive(),
    default=0.005,
    show_default=True,
    help="The learning rate α of both descents.",
)
@click.option(
    "--iterations",
    type=Whole(1, 100_000),
    default=800,
    show_default=True,
    help="How many batch updates, and how many stochastic passes.",
)
def regression(out: Path, rate: float, iterations: int, **choice: Any) -> None:
    """Fit a line in four ways, and compare them.

    They are batch descent, stochastic descent, the normal equation and scikit-learn.
    """
    from vecladder.output.folder import OutputFolder
    from vecladder.study.regression import data, experiments, findings
    from vecladder.study.write_up import publish

    with OutputFolder(out, "study") as folder:
        points = data.load(**choice)
        click.echo(
            f"Fitting {len(points.xy):,} rows. A first run also compiles the kernels.", err=True
        )
        publish(findings.write_up(points, experiments.run(points, rate, iterations)), folder)


@_study("mixture", "IDX, .npy or a 0/1 table, then a labels file if any.  [default: MNIST digits]")
@click.option(
    "--digits",
    metavar="LIST",
    help="Keep only the rows with these labels.  [default: 2,3,4 of MNIST; all rows of --data]",
)
@click.option(
    "-k",
    "-K",
    "--clusters",
    type=Whole(1, 256),
    help="How many clusters.  [default: one for each label, or 3]",
)
@click.option("--label-column", metavar="COLUMN", help="The column of labels, by name or number.")
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave out a column. Repeatable.")
@click.option(
    "--threshold",
    type=float,
    callback=_finite,
    help="Values above this count as 1.  [default: for grey images, the middle of their range]",
)
@click.option(
    "--restarts",
    type=Whole(1, 1000),
    help="How many random starts.  [default: 20, falling to 3 on large data]",
)
@click.option(
    "--seed", type=Whole(0), default=0, show_default=True, help="Seeds the random starts."
)
def mixture(
    out: Path, clusters: int | None, restarts: int | None, seed: int, **choice: Any
) -> None:
    """Cluster binary images or 0/1 rows.

    The model is a Bernoulli mixture, fitted by EM from several random starts.
    """
    from vecladder.output.folder import OutputFolder
    from vecladder.study.mixture import data, em, findings
    from vecladder.study.write_up import publish

    with OutputFolder(out, "study") as folder:
        sample = data.load(**choice)
        publish(findings.write_up(sample, em.run(sample, clusters, restarts, seed)), folder)
