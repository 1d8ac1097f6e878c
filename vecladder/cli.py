"""The command line. Heavy imports wait inside the commands, so that `--help` is quick."""

import io
import math
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from vecladder.errors import UsageError
from vecladder.gate.command import gate
from vecladder.history.command import history, init
from vecladder.plan.grid import Axes
from vecladder.profiling.command import explain
from vecladder.settings import Settings, checked_sizes, checked_tolerance
from vecladder.study.command import study

_LADDERS_IN_FULL = 12
_QUICK_BUDGET = 0.3
_LIKE_CTRL_C = ("SIGTERM", "SIGHUP", "SIGBREAK")  # each system has two of them


class _Positive(click.ParamType):
    name = "number"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        number = click.FLOAT.convert(value, param, ctx)
        if not 0 < number < math.inf:
            self.fail(f"{value} is not a finite number above 0", param, ctx)
        return number


def _sizes(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    try:
        return checked_sizes([float(size) for size in text.replace(",", " ").split()], "--sizes")
    except ValueError as error:
        raise click.BadParameter(
            str(error) if isinstance(error, UsageError) else f"{text!r} is not like 10,100,1e4"
        ) from None


def _thread_counts(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    counts: list[Any] = [] if text is None else text.replace(",", " ").split() or [text]
    return sorted({click.IntRange(1, 1024).convert(count, option, context) for count in counts})


def _params(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> Any:
    typed: dict[str, list[str]] = {}
    for text in dict.fromkeys(texts):
        name, equals, value = text.partition("=")
        if not name or not equals:
            raise click.BadParameter(f"{text!r} is not like d=50")
        typed.setdefault(name, []).append(value)
    return typed


def _checking_options(command: Callable[..., Any]) -> Callable[..., Any]:
    options = [
        click.argument("targets", nargs=-1, metavar="[TARGET]..."),
        click.option("--sizes", callback=_sizes, metavar="10,100", help="Use these sizes."),
        click.option(
            "--seed", type=click.IntRange(0, 2**62), default=0, help="The first seed [0]."
        ),
        click.option(
            "--rtol", type=float, help="A relative tolerance, in place of the derived one."
        ),
        click.option("--atol", type=float, help="An absolute tolerance, likewise."),
        click.option(
            "--strict", is_flag=True, help="Count a difference on a varied input as disagreeing."
        ),
        click.option(
            "--timeout",
            type=_Positive(),
            default=Settings.timeout,
            help=f"Seconds after which a call counts as hanging [{Settings.timeout:g}].",
        ),
        click.option("--memory", type=_Positive(), help="GB that a rung may take [half the RAM]."),
        click.option(
            "--threads",
            callback=_thread_counts,
            metavar="N[,N]",
            help="For every library; each of several counts in turn [the free cores].",
        ),
        click.option(
            "--param",
            "params",
            multiple=True,
            callback=_params,
            metavar="NAME=VALUE",
            help="Use only this value for a key of PARAMS. Repeatable.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _settings(
    rtol: float | None,
    atol: float | None,
    memory: float | None,
    threads: list[int],
    params: dict[str, list[str]],
    **chosen: Any,
) -> tuple[Settings, Axes]:
    settings = Settings(
        tolerance=checked_tolerance(rtol, atol),
        memory_limit=memory and memory * 1e9,
        threads=max(threads, default=None),
        **chosen,
    )
    return settings, Axes(threads, params)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="vecladder")
def cli() -> None:
    """Compare loop and vectorized code: still right, how much faster, from what size?

    A TARGET is a built-in ladder or family (e_step, regression), a ladder file or a folder of
    them. With none, the ladders that pyproject.toml lists are taken, or else the built-in ones.

    Exit status: 0 all agree, 1 a rung disagrees or fails, 2 the command could not run,
    3 inconclusive.
    """


cli.add_command(explain)
cli.add_command(study)
cli.add_command(gate)
cli.add_command(history)
cli.add_command(init)


@cli.command("list")
def list_command() -> None:
    """Show this project's ladders, or outside a project the built-in ones."""
    from vecladder.commands import list_ladders

    list_ladders()


@cli.command()
@_checking_options
@click.option("--json", "as_json", is_flag=True, help="Print the verdicts as JSON.")
def check(targets: tuple[str, ...], as_json: bool, **options: Any) -> int:
    """Say whether each rung gives the reference's result, and if not, why."""
    from vecladder.commands import check_files
    from vecladder.load.targets import ladder_files

    return check_files(ladder_files(targets), *_settings(timing=False, **options), as_json)


@cli.command()
@_checking_options
@click.option("--quick", is_flag=True, help="Three sizes, one process and few samples.")
@click.option("--budget", type=_Positive(), help="Seconds of sampling a ladder [5; 60 for all].")
@click.option("--processes", type=click.IntRange(1, 32), help="Fresh processes to time in [3].")
@click.option(
    "--out", type=Path, default="reports", metavar="DIR", help="Where to write [reports]."
)
def run(
    targets: tuple[str, ...],
    quick: bool,
    budget: float | None,
    processes: int | None,
    out: Path,
    **options: Any,
) -> int:
    """Check, then time, then write index.html, results.json and results.csv."""
    from vecladder.commands import run_files
    from vecladder.load.targets import ladder_files

    files = ladder_files(targets)
    settings, axes = _settings(
        quick=quick,
        budget=budget or (_QUICK_BUDGET if quick else Settings.budget),
        budget_share=1.0 if budget or quick else min(1.0, _LADDERS_IN_FULL / len(files)),
        processes=processes or (1 if quick else 3),
        **options,
    )
    return run_files(files, settings, axes, out)


@cli.command()
@click.argument("files", nargs=-1, required=True, type=Path, metavar="RESULTS.json...")
@click.option(
    "--out",
    type=Path,
    metavar="DIR",
    help="Where to write [beside one file; for several, reports/comparison].",
)
@click.option("--charts", type=click.Choice(["svg", "png"]), help="Save each chart as a file too.")
def report(files: tuple[Path, ...], out: Path | None, charts: Any) -> None:
    """Build the report from saved results; several runs are set side by side."""
    from vecladder.commands import report_files

    report_files(list(files), out, charts)


def main() -> None:
    for ending in signal.Signals:
        if ending.name in _LIKE_CTRL_C and signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a pipe on Windows has no θ
            stream.reconfigure(errors="backslashreplace")
    try:
        status = cli(standalone_mode=False)
    except click.ClickException as error:
        error.show()
        status = 2
    except (UsageError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        status = 2
    except (click.Abort, KeyboardInterrupt):
        click.echo("Interrupted.", err=True)
        status = 130
    sys.exit(status)
