"""`summary.md`: the report's findings, short enough for a pull request."""

import html
import re
from collections.abc import Iterator

from vecladder.report import grid, peers, runs
from vecladder.report.answer import answer
from vecladder.report.contents import Contents, Kernel, ShownRun
from vecladder.report.history import timelines
from vecladder.report.tables import PrintedTable, one_row_a_rung
from vecladder.report.verdicts import explanations, what_was_checked
from vecladder.results.model import LadderResult

# An underscore inside a word is no markup, and names read better without the backslash.
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])")
# GitHub makes links of mentions, issue numbers and addresses even after a backslash.
_LINKED = re.compile(r"(@|#|:(?=//)|(?<=www)(?=\.))")
_WORD_JOINER = "\u2060"


def summary(contents: Contents) -> str:
    return "\n\n".join(_blocks(contents)) + "\n"


def _blocks(contents: Contents) -> Iterator[str]:
    yield f"## vecladder: {escaped(contents.tally())}"
    for run in contents.runs:
        machine = run.results.environment
        yield escaped(
            (f"Run {run.number}, {run.label}: measured" if len(contents.runs) > 1 else "Measured")
            + f" on {machine.cpu}, threads: {machine.threads}, {run.results.created}."
        )
    yield from map(escaped, contents.interruptions())
    if contents.side_by_side:
        yield from map(escaped, runs.which_was_faster(contents, contents.with_ladders))
        yield from table_blocks(runs.differences(contents))
    for kernel in contents.with_ladders:
        yield from _kernel(contents, kernel)
    if contents.peer_runs:
        yield "### Against peers"
        yield from table_blocks(peers.closest_peers(contents))
        for kernel in contents.kernels:
            yield from table_blocks(peers.sweep(contents, kernel, only_behind=True))
    if not contents.with_ladders:  # beside a run's findings, the history would bury them
        for timeline in timelines(contents):
            yield f"### {escaped(timeline.title)}"
            steps = [
                f"- {escaped(f'{commit.hash[:7]} {commit.subject}: {step}')}"
                for number, commit in timeline.commits.items()
                for step in timeline.steps.get(number, [])
            ]
            yield "\n".join(steps) or "No commit clearly changed a time."


def _kernel(contents: Contents, kernel: Kernel) -> Iterator[str]:
    def heading(title: str, run: ShownRun) -> str:
        return f"### {escaped(f'{title} ({run.label})' if contents.side_by_side else title)}"

    if contents.side_by_side and (changes := runs.changes_table(contents, kernel)).rows:
        yield f"### {escaped(kernel.name)}: between the runs"
        yield from table_blocks(changes)
    for run, ladders in kernel.grids:
        for title, table in grid.overviews(ladders).items():
            yield heading(f"{kernel.name}: {title.lower()}", run)
            yield from table_blocks(table)
    for run, ladder in kernel.ladders:
        yield heading(grid.ladder_title(ladder), run)
        yield from _ladder(ladder)


def _ladder(ladder: LadderResult) -> Iterator[str]:
    yield escaped(answer(ladder))
    yield from table_blocks(one_row_a_rung(ladder))
    notes = [what_was_checked(ladder), *ladder.notes] if ladder.rungs else ladder.notes
    yield from (f"Note: {escaped(note)}" for note in notes)
    for explanation in explanations(ladder):
        yield escaped(explanation.heading)
        if explanation.lines:
            yield "\n".join(f"- {escaped(line)}" for line in explanation.lines)
        if explanation.code:
            yield code_block(explanation.code)


def code_block(text: str) -> str:
    """The fence is longer than any run of backticks inside."""
    fence = "``" + max(re.findall("`+", text), key=len, default="`")
    return f"{fence}\n{text}\n{fence}"


def table_blocks(table: PrintedTable) -> Iterator[str]:
    """The table and its caption, or nothing if it has no rows."""
    if table.rows:
        lines = [[escaped(cell) for cell in row] for row in (table.header, *table.rows)]
        lines.insert(1, ["---"] * len(table.header))
        yield "\n".join(f"| {' | '.join(line)} |" for line in lines)
        if table.caption:
            yield escaped(table.caption)


def escaped(text: str) -> str:
    """One line that Markdown shows as it is."""
    line = _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
    return html.escape(_LINKED.sub(rf"\g<0>{_WORD_JOINER}", line), quote=False)
