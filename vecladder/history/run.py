"""What `vecladder history` does: choose the commits, have them recorded, and write the page."""

import json
import math
import time
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path

import click
from asv import util

from vecladder.errors import UsageError
from vecladder.git import is_shallow, log, resolve, top_level
from vecladder.history.commits import changes
from vecladder.history.plugin import describe_machine, session
from vecladder.history.record import Recorder
from vecladder.history.session import Workload, read_suite
from vecladder.load.targets import ladder_files, required_files
from vecladder.measure.environment import new_results
from vecladder.measure.threads import with_free_cores
from vecladder.output.reports import ReportFolder
from vecladder.project.config import Project, required_project
from vecladder.project.repeated_calls import REMEMBERS
from vecladder.results.history import read_history
from vecladder.results.model import HIGHEST, History
from vecladder.settings import Settings
from vecladder.units import duration, times


def record_history(
    targets: Sequence[str],
    commits: int,
    out: Path | None,
    minutes: float | None,
    machine: str | None,
    dry_run: bool,
) -> int:
    deadline = time.monotonic() + 60 * (math.inf if minutes is None else minutes)
    project = required_project()
    top, out = top_level(project.root), out or project.root / "reports" / "history"
    resolve(top, "HEAD")
    files = [file.resolve() for file in ladder_files(targets)]
    if others := set(files) - set(required_files(project)):
        raise UsageError(f"{min(others)} is not among the ladders of [tool.vecladder]")
    _refuse_other_results(out)
    with ReportFolder(out) as folder, session(project.root) as scratch:
        workloads = [each for each in read_suite(scratch).workloads if each.file in files]
        latest = islice(changes(top, {each.file: each.is_code for each in workloads}), commits)
        jobs = {commit: _benchmark_names(workloads, changed) for commit, changed in latest}
        if not jobs:
            raise UsageError("no commit holds these ladders, or any code that they import")
        if len(jobs) < commits and is_shallow(top):
            click.echo("This clone is shallow: `git fetch --unshallow` brings the older commits.")
        if dry_run:
            for commit, names in jobs.items():
                labels = dict.fromkeys(each.label for each in workloads if each.name in names)
                click.echo(f"{commit[:8]} {' '.join(labels)}")
            return 0
        if with_free_cores(Settings())[1]:
            click.echo("Note: other programs keep cores busy, which can slow threads many times.")
        description = describe_machine(machine)
        unfinished = list(_record(project, out, description, jobs, deadline))
        results = new_results(Settings(), project.root)
        results.history = read_history(out, top)
        steps = _describe_steps(
            results.history, {each.label for each in workloads}, description["machine"]
        )
        click.echo("\n".join([*steps, *unfinished]))
        if results.history.series:
            click.echo(f"Page: {folder.write_report([results])}")
            if folder.earlier:
                click.echo(f"The earlier page is now in {folder.earlier}")
    return 0 if results.history.series or minutes is not None else 2


def _benchmark_names(workloads: list[Workload], files: list[Path]) -> list[str]:
    """A ladder that is itself the code gains rungs over time, so its highest one is followed."""
    return [
        each.name
        for each in workloads
        if each.file in files and each.measure == "time" and each.is_code == (each.rung == HIGHEST)
    ]


def _record(
    project: Project,
    out: Path,
    machine: dict[str, str],
    jobs: dict[str, list[str]],
    deadline: float,
) -> Iterator[str]:
    """Yields a line about each thing that could not be recorded."""
    try:
        recorder = Recorder(project, out, machine, click.echo)
        left = recorder.record(jobs, deadline)
    except (util.UserError, util.ProcessError) as error:
        if isinstance(error.__context__, KeyboardInterrupt):  # asv turns it into an error
            raise error.__context__ from None
        raise UsageError(f"asv could not run: {error}") from None
    causes = {
        (commit, output.strip().rpartition("\n")[2] or "it did not finish"): None
        for (commit, _), output in recorder.failures.items()
    }
    for commit, cause in causes:
        (subject,) = log(project.root, "%s", "-1", commit)
        yield f"Failed at {commit[:8]} {subject}: {cause}"
    for name, commits in recorder.remembering.items():
        yield f"{name} was not timed at {len(commits)} commit(s), where {REMEMBERS}"
    if left:
        yield f"Out of time, with {left} of the commits left: repeat the command to go on."


def _refuse_other_results(out: Path) -> None:
    """asv would replace their benchmarks.json, without which they cannot be read."""
    read_history(out)  # damaged files are named now
    if not (listing := out / "benchmarks.json").exists():
        return
    try:
        listed = json.loads(listing.read_bytes())
        ours = listed.pop("version") and listed and all("kernel" in b for b in listed.values())
    except (ValueError, TypeError, KeyError, AttributeError):
        ours = False
    if not ours:
        raise UsageError(f"{listing} was not written by vecladder: choose another --out")


def _describe_steps(history: History, labels: set[str], machine: str) -> list[str]:
    lines = []
    for series in history.series:
        if series.kernel not in labels or series.machine.partition(", ")[0] != machine:
            continue
        measured = [(at, seconds) for at, seconds in enumerate(series.seconds) if seconds]
        lines.append(
            f"{series.kernel}.{series.rung} at n={series.n:,}: {duration(measured[-1][1])} "
            f"at the last of {len(measured)} commit(s){'' if series.steps else ', and no step'}"
        )
        for (_, before), (at, after) in pairwise(measured):
            if at in series.steps:
                commit, ratio = history.commits[at], max(after / before, before / after)
                lines.append(
                    f"  {times(ratio)} {'slower' if after > before else 'faster'}, "
                    f"{duration(before)} to {duration(after)}: {commit.hash[:8]} {commit.subject}"
                )
    return lines
