"""What `vecladder gate` does: unpack the base, compare each ladder, and print the result."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from vecladder.errors import UsageError, one_line
from vecladder.gate.findings import GateResult, Row
from vecladder.gate.ladder import GateSettings, compare_ladder
from vecladder.gate.output import as_text
from vecladder.git import log, resolve, top_level
from vecladder.load.targets import files_named, ladder_files, project_files
from vecladder.measure.threads import with_free_cores
from vecladder.project.config import Project, find_project, read_project, required_project
from vecladder.project.imports import Version
from vecladder.project.ladders import ladder_name
from vecladder.project.versions import commit_version, scratch_folder, working_version
from vecladder.results.model import LadderResult
from vecladder.settings import Settings
from vecladder.terminal import TerminalProgress, printable


def run_gate(
    base: str,
    targets: Sequence[str],
    max_slowdown: float,
    threads: int | None,
    every_size: bool,
    markdown: Path | None,
) -> int:
    if markdown:
        from vecladder.gate.markdown import as_markdown, refuse_other_file

        refuse_other_file(markdown)
    result = GateResult(base)
    try:
        with scratch_folder() as scratch:
            _compare(result, targets, max_slowdown, threads, every_size, scratch)
    except (UsageError, OSError) as error:
        result.problem = str(error)
    except Exception as error:  # Python's own status for it, 1, would read as a regression
        result.problem = f"vecladder itself failed: {one_line(error)}"
    click.echo(printable(as_text(result)))
    if markdown:
        markdown.parent.mkdir(parents=True, exist_ok=True)
        markdown.write_text(as_markdown(result), encoding="utf-8", errors="replace")
    return result.status


def _compare(
    result: GateResult,
    targets: Sequence[str],
    limit: float,
    threads: int | None,
    every_size: bool,
    scratch: Path,
) -> None:
    # Ladders that are named need no table.
    project = (
        (find_project() or Project(top_level(Path.cwd()), ())) if targets else required_project()
    )
    commit = resolve(project.root, result.base)
    (result.base,) = log(project.root, "%h %s", "-1", commit)
    click.echo(printable(f"Comparing the working tree with {result.base}\n"))
    base = commit_version(project, commit, scratch / "old")
    working = working_version(project, scratch / "new")
    files, gone = _choose_ladders(project, targets, base)
    settings, why_fewer = with_free_cores(Settings(threads=threads))
    if why_fewer:
        result.notes.append(f"{why_fewer}, and lost parallelism may not show (see --threads)")
    gate = GateSettings(project, base, working, settings, limit, every_size)
    with TerminalProgress(len(files), None) as live:
        for file in files:
            name = ladder_name(file, files, project)
            live.step(name, "comparing")
            compare_ladder(file, name, gate, result)
            live.finished(LadderResult(name))
    result.rows += [
        Row(ladder_name(file, [*files, *gone], project), finding="gone") for file in gone
    ]


def _choose_ladders(
    project: Project, targets: Sequence[str], base: Version
) -> tuple[list[Path], list[Path]]:
    """The ladders to compare, and those that the base had but the working tree does not list."""
    root = base.counterpart(project.root)
    inside = tuple(
        base.counterpart(p) for p in project.ladders if p.is_relative_to(base.working_tree)
    )
    on_base = project_files(read_project(root) or replace(project, ladders=inside))
    listed = project_files(project)
    lost = [
        base.working_tree / file.relative_to(base.tree)
        for file in on_base
        if file.is_relative_to(base.tree)
    ]
    # One that has only moved to another folder is new there, and not gone.
    arrived = {file.stem for file in listed if file not in lost}
    lost = [file for file in lost if file not in listed and file.stem not in arrived]
    if not targets:
        return (listed if lost else [file.resolve() for file in ladder_files([])]), lost
    files: list[Path] = []
    gone: list[Path] = []
    for target in targets:
        under = [file for file in lost if file.is_relative_to(Path(target).resolve())]
        gone += (missed := under or files_named(target, lost, project.root))
        try:
            files += [file.resolve() for file in ladder_files([target])]
        except UsageError:
            if not missed:
                raise
    return list(dict.fromkeys(files)), list(dict.fromkeys(gone))
