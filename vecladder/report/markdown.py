"""`summary.md`: the report's findings, short enough for a pull request."""

import html
import re
from collections.abc import Iterable, Iterator

from vecladder.report.answer import answer
from vecladder.report.facts import closest_peer, differences, interval, speedup_at
from vecladder.report.outline import VERDICT_WORDS, Outline, Run
from vecladder.results.model import LadderResult, MatchResult
from vecladder.units import duration, memory, times

# An underscore inside a word is no markup, and names read better without the backslash.
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])")
# GitHub makes links of mentions, issue numbers and addresses even after a backslash.
_LINKED = re.compile(r"(@|#|:(?=//)|(?<=www)(?=\.))")
_WORD_JOINER = "\u2060"


def summary(outline: Outline) -> str:
    return "\n\n".join(_blocks(outline)) + "\n"


def _blocks(outline: Outline) -> Iterator[str]:
    yield f"## vecladder: {outline.tally()}"
    for run in outline.runs:
        machine = run.results.environment
        yield _text(
            (f"Run {run.number}, {run.label}: measured" if len(outline.runs) > 1 else "Measured")
            + f" on {machine.cpu}, threads: {machine.threads}, {run.results.created}."
            + ("" if run.results.complete else " Interrupted: only what was finished is shown.")
        )
    if differing := differences(outline.ladder_runs):
        header = ["differs", *(run.label for run in outline.ladder_runs)]
        yield _table(header, [[label, *row] for label, row in differing.items()])

    for _, run, ladder in outline.ladders:
        yield f"### {_text(ladder.name + _of(run, outline.side_by_side))}"
        yield _text(answer(ladder))
        yield from (f"Note: {_text(note)}" for note in ladder.notes)
        if ladder.rungs:
            yield _ladder_table(ladder)
        for rung in ladder.rungs:
            if rung.failure:
                lines = [f"- {_text(line)}" for line in rung.failure.lines()]
                yield "\n".join([f"Why {_text(rung.name)} has no speed-up:", "", *lines])

    several = len(outline.peer_runs) > 1
    for title, matches in (
        ("Against peers", [pair for kernel in outline.kernels for pair in kernel.races()]),
        ("Lost sweep cells", [pair for kernel in outline.kernels for pair in kernel.lost_cells()]),
    ):
        if matches:
            yield f"### {title}"
            yield _table(
                ["kernel", "input", "our time", "closest peer", "its time over ours", "target"],
                [_match_row(match, _of(run, several)) for run, match in matches],
            )


def _ladder_table(ladder: LadderResult) -> str:
    rows = []
    for rung in ladder.rungs:
        verdict = "reference" if rung is ladder.rungs[0] else "agrees"
        if rung.verdict != "agree":
            rows.append([rung.name, f"✗ {VERDICT_WORDS[rung.verdict]}", "", "", "", ""])
        elif point := speedup_at(ladder, rung) or (rung.points[-1] if rung.points else None):
            speedup = point.speedup if rung is not ladder.rungs[0] else None
            rows.append([
                rung.name,
                verdict,
                f"{point.n:,}",
                duration(point.seconds.value),
                f"{times(speedup.value)} ({interval(speedup, times)})" if speedup else "",
                "" if point.peak_bytes is None else memory(point.peak_bytes),
            ])  # fmt: skip
        else:
            rows.append([rung.name, verdict, "", "not timed", "", ""])
    return _table(["rung", "verdict", "n", "time", "speed-up (95%)", "peak memory"], rows)


def _match_row(match: MatchResult, run: str) -> list[str]:
    peer = closest_peer(match)
    return [
        match.kernel + run,
        match.case,
        duration(match.seconds.value),
        peer.name if peer else "",
        times(peer.ratio.value) if peer and peer.ratio else "",
        "met" if match.met else "✗ missed",
    ]


def _of(run: Run, several: bool) -> str:
    return f" ({run.label})" if several else ""


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [[_text(cell) for cell in row] for row in (header, *rows)]
    lines.insert(1, ["---"] * len(header))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _text(text: str) -> str:
    """One line that Markdown shows as it is."""
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
    return html.escape(_LINKED.sub(rf"\g<0>{_WORD_JOINER}", escaped), quote=False)
