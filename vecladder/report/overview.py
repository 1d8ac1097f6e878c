"""The short forms of a ladder: its line in the overview, its bars, and the published figures."""

import math
from dataclasses import dataclass
from decimal import Decimal

from vecladder.report import facts, ranking
from vecladder.report.tables import TextTable
from vecladder.report.verdicts import rung_label
from vecladder.results.model import LadderResult, RungResult
from vecladder.units import duration, listed, times


@dataclass(frozen=True)
class Bar:
    rung: RungResult
    time: str = ""
    speedup: str = ""
    remarks: str = ""
    percent: float = 0.0


def in_a_line(ladders: list[LadderResult]) -> str:
    """The advised rung and its lead, for the combinations of one kernel in one run."""
    advised = [(each, rung) for each in ladders if (rung := ranking.advised(each))]
    if not advised:
        return "no advice"
    if len(ladders) > 1:
        names = dict.fromkeys(rung.name for _, rung in advised)
        return f"{listed(names)}, over {len(ladders)} combinations"
    ladder, best = advised[0]
    line = best.name
    if ranking.beats(best, ladder.rungs[0]):
        point, reference = ranking.shared_points(best, ladder.rungs[0])[-1]
        line += (
            f", {facts.lead_text(point, reference, marked=True)}{facts.at_size(ladder, point.n)}"
        )
    for tuned in ranking.hand_tuned(ladder):
        if ranking.beats(tuned, best):
            more = facts.lead_text(*ranking.shared_points(tuned, best)[-1], marked=True)
            line += f"; hand-tuned, {more} more"
    return line


def bars(ladder: LadderResult) -> list[Bar]:
    """Every rung at the compared size. The lengths are logarithmic, and longer is faster."""
    size = ranking.compared_size(ladder)
    points = {rung.name: point for rung, point in ranking.ranked(ranking.timed(ladder), size or 0)}
    powers = {name: -math.log10(point.seconds.value) for name, point in points.items()}
    low = min(powers.values(), default=0.0)
    span = max(1.0, max(powers.values(), default=0.0) - low)
    found = []
    for rung in ladder.rungs:
        if point := points.get(rung.name):
            reference = points[ladder.rungs[0].name]
            remarks = [each for each in facts.remarks(ladder, point) if each != "faster"]
            found.append(
                Bar(
                    rung,
                    duration(point.seconds.value),
                    times(1) if point is reference else facts.lead_text(point, reference),
                    ", ".join(remarks),
                    round(3 + 97 * (powers[rung.name] - low) / span, 1),
                )
            )
        else:
            found.append(Bar(rung))
    return found


def published_and_ours(ladder: LadderResult) -> TextTable:
    """The published times beside ours at the same sizes, all in seconds."""
    rungs = [(rung, *rung.published) for rung in ladder.rungs if rung.published]
    points = [rung.at(n) if rung.verdict == "agree" else None for rung, n, _ in rungs]
    theirs = [f"{seconds:g} s" for *_, seconds in rungs]
    ours = [
        f"{Decimal(f'{point.seconds.value:.3g}'):f} s" + " (unstable)" * point.unstable
        if point
        else "not timed"
        for point in points
    ]
    header = ["", *(rung_label(rung) for rung, *_ in rungs)]
    sizes = dict.fromkeys(f"{n:,}" for _, n, _ in rungs)
    if len(rungs) > 1 and len(sizes) == 1:
        header.append("speed-up")
        theirs.append(times(rungs[0][2] / rungs[-1][2]))
        ours.append(facts.lead_text(points[-1], points[0]) if points[0] and points[-1] else "")
    caption = f"At n={listed(sizes)}. The published times are from another machine."
    return TextTable(header, [["published", *theirs], ["here", *ours]], caption)
