"""What each command does, once its options are parsed."""

import ast
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Literal

import click
import msgspec
from rich.table import Table

from vecladder.errors import CannotWrite, UsageError, encodable, one_line
from vecladder.load.targets import BUILT_IN, is_built_in, ladder_files
from vecladder.measure.environment import new_results
from vecladder.measure.threads import with_free_cores
from vecladder.plan.grid import GridOptions
from vecladder.plan.suite import run_suite
from vecladder.results.model import History, LadderResult, Results
from vecladder.results.store import read_results
from vecladder.settings import Settings
from vecladder.terminal import TerminalProgress, safe_text, standard_output

_RUNG_FIELDS_IN_JSON = ("name", "verdict", "failure", "differs_on", "hand_tuned")


def list_ladders() -> None:
    table = Table("ladder", "family", "rungs", "what it computes", box=None, pad_edge=False)
    for file in ladder_files([]):
        table.add_row(
            *map(safe_text, (file.stem, file.resolve().parent.name, *_rung_count_and_summary(file)))
        )
    table.columns[0].no_wrap = table.columns[1].no_wrap = True
    standard_output().print(table, markup=False)


def _rung_count_and_summary(file: Path) -> tuple[str, str]:
    """The length of its `__all__`, and its docstring's first paragraph. It is not imported."""
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError) as error:
        return "", one_line(error)
    rungs = ""
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name("__all__")], ast.List(names) | ast.Tuple(names)):
                rungs = str(len(names))
    return rungs, " ".join((ast.get_docstring(tree) or "").partition("\n\n")[0].split())


def check_files(
    files: list[Path], settings: Settings, grid_options: GridOptions, as_json: bool
) -> int:
    results = new_results(settings, files[0].resolve().parent)
    with TerminalProgress(len(files), None if as_json else standard_output()) as live:
        run_suite(files, settings, results, live, grid_options=grid_options)
    if as_json:
        verdicts = {"ladders": [_verdicts(ladder) for ladder in results.ladders]}
        # ASCII, since on Windows the reader of a pipe expects another encoding than UTF-8.
        click.echo(json.dumps(json.loads(msgspec.json.encode(verdicts)), indent=2))
    return exit_status(results.ladders)


def run_files(files: list[Path], settings: Settings, grid_options: GridOptions, out: Path) -> int:
    from vecladder.output.reports import RunFolder, has_content

    with RunFolder(out) as folder:
        settings, why_fewer = with_free_cores(settings)
        if why_fewer:
            click.echo(f"Note: {why_fewer}; --threads overrides this.", err=True)
        results = new_results(settings, files[0].resolve().parent)
        results.complete = False
        try:
            with TerminalProgress(len(files), standard_output()) as live:
                run_suite(
                    files,
                    settings,
                    results,
                    live,
                    partial(folder.save_progress, results),
                    grid_options,
                )
            results.complete = True
        finally:
            if has_content(results) and not isinstance(sys.exception(), CannotWrite):
                results.history, peers = earlier_work(out, files)
                page = folder.finish(results, *peers)
                if not results.complete:
                    click.echo(f"Stopped early. What was finished is in {out / 'results.json'}")
                if folder.earlier:
                    click.echo(f"The earlier run is now in {folder.earlier}")
                click.echo(f"Report: {page}")
    return exit_status(results.ladders)


def rebuild_report(
    files: list[Path], out: Path | None, charts: Literal["svg", "png"] | None
) -> None:
    from vecladder.output.reports import ReportFolder

    files = [file / "results.json" if file.is_dir() else file for file in files]
    runs = [read_results(file) for file in files]
    out = out or (files[0].parent if len(files) == 1 else Path("reports/comparison"))
    stems = [file.resolve().parent.name if file.stem == "results" else file.stem for file in files]
    labels = [encodable(stem) for stem in stems] if len(set(stems)) == len(stems) else None
    with ReportFolder(out) as folder:
        if folder.owns("results.json") and not any(
            folder.holds("results.json", file.read_bytes()) for file in files
        ):
            raise UsageError(f"{out} holds the report of another run: choose another --out")
        click.echo(f"Report: {folder.write_report(runs, labels, charts)}")
    if charts:
        click.echo(f"Charts: {out / 'charts'}")
    if folder.earlier:
        click.echo(f"The files of the earlier report are now in {folder.earlier}")


def exit_status(ladders: list[LadderResult]) -> int:
    verdicts = {rung.verdict for ladder in ladders for rung in ladder.rungs}
    if any(ladder.problem for ladder in ladders):
        return 2
    return 1 if verdicts & {"disagree", "error"} else 3 if "inconclusive" in verdicts else 0


def earlier_work(out: Path, files: list[Path]) -> tuple[History | None, list[Results]]:
    """What the folder holds on these very ladders: their history, and the run against peers."""
    from vecladder.results.history import read_history

    built_in = {file.stem for file in files if is_built_in(file)}
    # In a clone, reports/history is about the built-in ladders, whatever a user's file is called.
    is_ours = out.resolve() == BUILT_IN.parent / "reports"
    recorded = built_in if is_ours else {file.stem for file in files}
    history, peers = None, []
    with _left_out_if_damaged():
        if (out / "history").is_dir() and (built_in or not is_ours):
            history = read_history(out / "history")
            history.series = [
                series
                for series in history.series
                # One without a size is from the user's own asv suite. Parameters follow a "[".
                if not series.n or Path(series.kernel.partition("[")[0]).name in recorded
            ]
    with _left_out_if_damaged():
        if built_in and (out / "peers/results.json").is_file():
            peers = [read_results(out / "peers/results.json")]
            peers[0].matches = [match for match in peers[0].matches if match.kernel in built_in]
    return history if history and history.series else None, [run for run in peers if run.matches]


@contextmanager
def _left_out_if_damaged() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        click.echo(f"Left out of the report: {error}", err=True)


def _verdicts(ladder: LadderResult) -> dict[str, object]:
    return {
        "ladder": ladder.name,
        "reference": ladder.rungs[0].name if ladder.rungs else None,
        "params": ladder.params,
        "tolerance": ladder.tolerance,
        "varied": ladder.varied,
        "rungs": [
            {key: getattr(rung, key) for key in _RUNG_FIELDS_IN_JSON} for rung in ladder.rungs
        ],
        "checked_sizes": ladder.checked_sizes,
        "skipped_sizes": ladder.skipped_sizes,
        "notes": [*ladder.notes, *(f"{r.name}: {r.stopped}" for r in ladder.rungs if r.stopped)],
        "problem": ladder.problem or None,
    }
