"""The command line. Heavy imports wait inside the commands, so that `--help` is quick."""

import io
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from vecladder.errors import UsageError
from vecladder.gate.command import gate
from vecladder.history.command import history, init
from vecladder.options import THREAD_COUNT, Positive, Whole, seed_option, timeout_option
from vecladder.plan.grid import GridOptions, budget_share
from vecladder.profiling.command import explain
from vecladder.settings import Settings, checked_sizes, checked_tolerance
from vecladder.study.command import study

_TARGETS = """A TARGET is a ladder file, a folder of them, or a built-in ladder or family, such as
e_step or regression. Without one, all that `vecladder list` shows are taken.

The exit status is 0 if all rungs agree, 1 if one disagrees or fails, 2 if the command could not
run, and 3 if the check could not decide."""
_QUICK_BUDGET = 0.3
_LIKE_CTRL_C = ("SIGTERM", "SIGHUP", "SIGBREAK")  # each system has two of them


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
    return sorted({THREAD_COUNT.convert(count, option, context) for count in counts})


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
        click.option(
            "--sizes",
            callback=_sizes,
            metavar="N,N,...",
            help="The values of n to give setup, such as 10,1000,1e6."
            "  [default: the file's SIZES, or 10 to 100,000]",
        ),
        seed_option,
        click.option(
            "--rtol",
            type=float,
            metavar="NUMBER",
            help="Let floats differ by this share of their value. Without --rtol and --atol, they "
            "may differ by as much as rounding explains.",
        ),
        click.option(
            "--atol", type=float, metavar="NUMBER", help="Let floats differ by this amount."
        ),
        click.option(
            "--strict",
            is_flag=True,
            help="Also fail a rung that differs only on inputs that setup does not make, such as "
            "ties, NaN or empty arrays.",
        ),
        timeout_option,
        click.option(
            "--memory",
            type=Positive(),
            metavar="GB",
            help="Stop a rung that takes more memory.  [default: half the RAM]",
        ),
        click.option(
            "--threads",
            callback=_thread_counts,
            metavar="N,N,...",
            help="The threads that BLAS, Numba and the like get. Several counts are run in turn."
            "  [default: one for each free core]",
        ),
        click.option(
            "--param",
            "params",
            multiple=True,
            callback=_params,
            metavar="NAME=VALUE",
            help="Use this value in place of those that the file's PARAMS lists for NAME. It can "
            "be given several times.",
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
) -> tuple[Settings, GridOptions]:
    settings = Settings(
        tolerance=checked_tolerance(rtol, atol),
        memory_limit=memory and memory * 1e9,
        threads=max(threads, default=None),
        **chosen,
    )
    return settings, GridOptions(threads, params)


class _InOrderOfUse(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_InOrderOfUse, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="vecladder")
def cli() -> None:
    """Compare a loop with its vectorized rewrites: are they right, and how much faster?

    A ladder is a Python file with setup(n, rng), which returns the arguments at size n, and
    functions that should all give the same result on them. Each function is a rung. The first
    rung is the reference, against which the others are checked.

    \b
    Examples:
      vecladder check mine.py   Are my rewrites right?
      vecladder run mine.py     Which is the fastest, and from what size?
      vecladder run e_step      The same for a built-in ladder.
    """


@cli.command(short_help="Check that each rewrite gives the reference's result.", epilog=_TARGETS)
@_checking_options
@click.option("--json", "as_json", is_flag=True, help="Print the verdicts as JSON.")
def check(targets: tuple[str, ...], as_json: bool, **options: Any) -> int:
    """Say whether each function of a file gives the first one's result, and if not, why.

    \b
    Example:
      vecladder check mine.py
    """
    from vecladder.commands import check_files
    from vecladder.load.targets import ladder_files

    return check_files(ladder_files(targets), *_settings(timing=False, **options), as_json)


@cli.command(short_help="Check, time, and write a report.", epilog=_TARGETS)
@_checking_options
@click.option(
    "--quick", is_flag=True, help="Get rough figures soon: three sizes, one process, few samples."
)
@click.option(
    "--budget",
    type=Positive(),
    metavar="SECONDS",
    help="The time to spend on timing each ladder. More gives more exact figures."
    "  [default: 5, and at most 60 for all ladders]",
)
@click.option(
    "--processes",
    type=Whole(1, 32),
    help="How many fresh processes to spread the timing over. One runs at a time.  [default: 3]",
)
@click.option(
    "--out",
    type=Path,
    default="reports",
    show_default=True,
    metavar="DIR",
    help="The folder for the report.",
)
def run(
    targets: tuple[str, ...],
    quick: bool,
    budget: float | None,
    processes: int | None,
    out: Path,
    **options: Any,
) -> int:
    """Check the functions of a file, time those that agree, and say which one to use.

    It writes index.html, results.json and results.csv.

    \b
    Example:
      vecladder run mine.py --sizes 100,10000
    """
    from vecladder.commands import run_files
    from vecladder.load.targets import ladder_files

    files = ladder_files(targets)
    settings, grid_options = _settings(
        quick=quick,
        budget=budget or (_QUICK_BUDGET if quick else Settings.budget),
        budget_share=1.0 if budget or quick else budget_share(len(files)),
        processes=processes or (1 if quick else 3),
        **options,
    )
    return run_files(files, settings, grid_options, out)


@cli.command(short_help="Build a report from saved results.")
@click.argument("files", nargs=-1, required=True, type=Path, metavar="RESULTS.json...")
@click.option(
    "--out",
    type=Path,
    metavar="DIR",
    help="The folder for the report."
    "  [default: that of the one file; for several, reports/comparison]",
)
@click.option("--charts", type=click.Choice(["svg", "png"]), help="Also save each chart as a file.")
def report(files: tuple[Path, ...], out: Path | None, charts: Any) -> None:
    """Build the report from the results.json of an earlier run, without timing anything.

    \b
    Several runs are set side by side:
      vecladder report before/results.json after/results.json
    """
    from vecladder.commands import rebuild_report

    rebuild_report(list(files), out, charts)


@cli.command("list", short_help="Show the ladders that can be run by name.")
def list_command() -> None:
    """Show the ladders that pyproject.toml lists, or if it lists none, the built-in ones."""
    from vecladder.commands import list_ladders

    list_ladders()


for _command in (explain, study, init, gate, history):
    cli.add_command(_command)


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
