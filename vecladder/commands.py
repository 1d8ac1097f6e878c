"""What each command does, once its options are parsed."""

import ast
from pathlib import Path
from typing import Literal

import click
import msgspec
from rich.table import Table

from vecladder.errors import UsageError
from vecladder.load.targets import built_in_files
from vecladder.measure.environment import new_results
from vecladder.measure.threads import with_free_cores
from vecladder.plan.suite import run_suite
from vecladder.results.model import LadderResult, Results
from vecladder.results.store import ResultFolder, read_results
from vecladder.settings import Settings
from vecladder.terminal import Live, standard_output


def list_built_ins() -> None:
    table = Table("ladder", "family", "rungs", "what it computes", box=None, pad_edge=False)
    for file in built_in_files():
        tree = ast.parse(file.read_bytes())
        rungs = next(
            ast.literal_eval(statement.value)
            for statement in tree.body
            if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == "__all__"
        )
        summary = " ".join((ast.get_docstring(tree) or "").partition("\n\n")[0].split())
        table.add_row(file.stem, file.parent.name, str(len(rungs)), summary)
    table.columns[0].no_wrap = table.columns[1].no_wrap = True
    standard_output().print(table, markup=False)


def check_files(files: list[Path], settings: Settings, as_json: bool) -> int:
    results = new_results(settings, files[0].resolve().parent)
    with Live(len(files), None if as_json else standard_output()) as live:
        run_suite(files, settings, results, live)
    if as_json:
        verdicts = {"ladders": [_verdicts(ladder) for ladder in results.ladders]}
        click.echo(msgspec.json.format(msgspec.json.encode(verdicts)))
    return exit_status(results.ladders)


def run_files(files: list[Path], settings: Settings, out: Path) -> int:
    from vecladder.report import write_report

    folder, console = ResultFolder(out), standard_output()
    settings, why_fewer = with_free_cores(settings)
    if why_fewer:
        click.echo(f"Note: {why_fewer}; --threads overrides this.", err=True)
    results = new_results(settings, files[0].resolve().parent)
    peers = _earlier_work(out, results)
    results.complete = False

    def worth_saving() -> bool:
        return any(ladder.rungs for ladder in results.ladders)

    def save() -> None:
        if worth_saving():
            folder.save(results)

    try:
        with Live(len(files), console) as live:
            run_suite(files, settings, results, live, save)
        results.complete = True
    finally:
        if worth_saving():
            save()
            if not results.complete:
                click.echo(f"Stopped early. What was finished is in {out / 'results.json'}")
            click.echo(f"Report: {write_report([results, *peers], out)}")
    return exit_status(results.ladders)


def report_files(files: list[Path], out: Path | None, charts: Literal["svg", "png"] | None) -> None:
    from vecladder.report import save_charts, write_report

    files = [file / "results.json" if file.is_dir() else file for file in files]
    runs = [read_results(file) for file in files]
    out = out or (files[0].parent if len(files) == 1 else Path("reports/comparison"))
    there = out / "results.json"
    if there.is_file() and not any(there.read_bytes() == file.read_bytes() for file in files):
        raise UsageError(f"{out} holds the report of another run: choose another --out")
    stems = [file.resolve().parent.name if file.stem == "results" else file.stem for file in files]
    labels = stems if len(set(stems)) == len(stems) else None
    click.echo(f"Report: {write_report(runs, out, labels)}")
    if charts:
        save_charts(runs, out / "charts", charts)
        click.echo(f"Charts: {out / 'charts'}")


def exit_status(ladders: list[LadderResult]) -> int:
    verdicts = {rung.verdict for ladder in ladders for rung in ladder.rungs}
    if any(ladder.problem for ladder in ladders):
        return 2
    return 1 if verdicts & {"disagree", "error"} else 3 if "inconclusive" in verdicts else 0


def _earlier_work(out: Path, results: Results) -> list[Results]:
    """Attaches the history recorded in the folder, and returns the peers' run if there is one."""
    from vecladder.results.history import read_history

    try:
        if (out / "history").is_dir():
            results.history = read_history(out / "history")
        return [read_results(file) for file in out.glob("peers/results.json")]
    except UsageError as error:
        click.echo(f"Left out of the report: {error}", err=True)
        return []


def _verdicts(ladder: LadderResult) -> dict[str, object]:
    return {
        "ladder": ladder.name,
        "reference": ladder.rungs[0].name if ladder.rungs else None,
        "rungs": [
            {"name": r.name, "verdict": r.verdict, "failure": r.failure} for r in ladder.rungs
        ],
        "checked_sizes": ladder.checked_sizes,
        "skipped_sizes": ladder.skipped_sizes,
        "notes": [*ladder.notes, *(f"{r.name}: {r.stopped}" for r in ladder.rungs if r.stopped)],
        "problem": ladder.problem or None,
    }
