"""One kernel over the combinations of its parameters: who wins where, and what threads add."""

from collections import defaultdict
from dataclasses import dataclass

from vecladder.measure.statistics import clearly_faster
from vecladder.report import facts, ranking
from vecladder.report.tables import PrintedTable, table_of
from vecladder.report.verdicts import differing_kinds, rung_label, tally
from vecladder.results.model import LadderResult, Point, RungResult, params_label
from vecladder.units import duration, times

THREADS = "threads"


def ladder_title(ladder: LadderResult) -> str:
    return f"{ladder.name} [{params_label(ladder.params)}]" if ladder.params else ladder.name


def overviews(ladders: list[LadderResult]) -> dict[str, PrintedTable]:
    """By title, for the combinations of one kernel in one run."""
    found = {"Which rung wins where": winners(ladders), "Scaling over threads": _scaling(ladders)}
    return {title: table for title, table in found.items() if table.rows}


def winners(ladders: list[LadderResult]) -> PrintedTable:
    """A row for each combination and a column for each size."""
    sizes = ranking.timed_sizes([rung for ladder in ladders for rung in ranking.timed(ladder)])
    columns = {n: "fastest" if ladders[0].single_input else f"n={n:,}" for n in sizes}
    records = [
        {"parameters": params_label(ladder.params)}
        | {heading: _winner(ranking.ordinary(ladder), n) for n, heading in columns.items()}
        | {"check": tally([ladder]).text}
        for ladder in ladders
    ]
    caption = (
        "The fastest rung, and how many times as fast it is as the next. "
        "≈ joins two with no clear difference."
    )
    if any(rung.hand_tuned for ladder in ladders for rung in ladder.rungs):
        caption += " Hand-tuned rungs are left out."
    return table_of(records, caption, words=[*columns.values(), "check"])


def _winner(rungs: list[RungResult], n: int) -> str:
    match ranking.ranked(rungs, n):
        case [(first, point), (second, other), *_]:
            if not clearly_faster(point, other):
                return f"{_with_caveat(first)} ≈ {_with_caveat(second)}"
            return f"{_with_caveat(first)} {facts.lead_text(point, other, marked=True)}"
        case [(only, _)]:
            return f"only {only.name} ran"
    return ""


def _with_caveat(rung: RungResult) -> str:
    kinds = differing_kinds([rung])
    return f"{rung.name} (differs on {kinds})" if kinds else rung.name


@dataclass(frozen=True)
class Scaling:
    """One rung at one size, with the other parameters fixed, by its number of threads."""

    params: str
    rung: RungResult
    n: int
    points: dict[int, Point]


def scalings(ladders: list[LadderResult]) -> list[Scaling]:
    """Each at the largest size that was timed with every number of threads."""
    groups: dict[tuple[str, str], dict[int, RungResult]] = defaultdict(dict)
    for ladder in ladders:
        others = dict(ladder.params)
        if isinstance(threads := others.pop(THREADS, None), int):
            for rung in ranking.timed(ladder):
                groups[params_label(others), rung.name][threads] = rung
    found = []
    for (params, _), by_threads in groups.items():
        rungs = list(by_threads.values())
        sizes = [n for n in ranking.timed_sizes(rungs) if all(rung.at(n) for rung in rungs)]
        if sizes and len(rungs) > 1:
            points = {t: p for t in sorted(by_threads) if (p := by_threads[t].at(sizes[-1]))}
            found.append(Scaling(params, rungs[0], sizes[-1], points))
    return found


def _scaling(ladders: list[LadderResult]) -> PrintedTable:
    records = []
    for scaling in scalings(ladders):
        first = next(iter(scaling.points.values()))
        record = {"rung": rung_label(scaling.rung), "parameters": scaling.params}
        record["n"] = "" if ladders[0].single_input else f"{scaling.n:,}"
        for threads, point in scaling.points.items():
            notes = [] if point is first else [times(first.seconds.value / point.seconds.value)]
            if point.unstable or first.unstable:
                notes.append("unstable")
            remark = f" ({', '.join(notes)})" if notes else ""
            record[f"{THREADS}={threads}"] = duration(point.seconds.value) + remark
        records.append(record)
    caption = (
        "In brackets, how many times as fast as with the fewest threads. Each number of threads "
        "was timed on its own, so a small difference may be the machine's drift."
    )
    return table_of(records, caption, words=["parameters"])
