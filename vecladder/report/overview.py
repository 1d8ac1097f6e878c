"""The short forms of a ladder: its line in the overview, its bars, and the published figures."""

import math
from dataclasses import dataclass
from decimal import Decimal

from vecladder.measure.derive import shared_points
from vecladder.report import facts, ranking
from vecladder.report.tables import PrintedTable
from vecladder.report.verdicts import rung_label
from vecladder.results.model import LadderResult, Point, RungResult
from vecladder.units import duration, listed, times


@dataclass(frozen=True)
class Bar:
    rung: RungResult
    time: str = ""
    speedup: str = ""
    remarks: str = ""
    percent: float = 0.0


def short_advice(ladders: list[LadderResult]) -> str:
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
        point, reference = shared_points(best, ladder.rungs[0])[-1]
        line += (
            f", {facts.lead_text(point, reference, marked=True)}{facts.at_size(ladder, point.n)}"
        )
    for tuned in ranking.hand_tuned(ladder):
        if ranking.beats(tuned, best):
            more = facts.lead_text(*shared_points(tuned, best)[-1], marked=True)
            line += f"; hand-tuning adds {more}"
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


def published_and_ours(ladder: LadderResult) -> PrintedTable:
    """The published times, and ours at the nearest size at which all those rungs were timed."""
    published = {rung.name: rung.published for rung in ladder.rungs if rung.published}
    sizes = sorted({n for n, _ in published.values()})
    seconds = [each for _, each in published.values()]
    header = ["", *(rung_label(rung) for rung in ladder.rungs if rung.published), "speed-up"]
    lead = times(seconds[0] / seconds[-1]) if len(sizes) == 1 else ""
    where = listed(f"{n:,}" for n in sizes)
    rows = [[f"published, n={where}", *(f"{each:g} s" for each in seconds), lead]]

    rungs = [rung for rung in ranking.timed(ladder) if rung.published]
    shared = [
        n for n in ranking.timed_sizes(rungs) if len(ranking.ranked(rungs, n)) == len(seconds)
    ]
    for n in sorted(shared, key=lambda n: abs(math.log(n / sizes[-1])))[:1]:
        points = [point for rung in rungs if (point := rung.at(n))]
        rows.append(
            [f"here, n={n:,}", *map(_in_seconds, points), facts.lead_text(points[-1], points[0])]
        )
    return PrintedTable(header, rows, "The published times are from another machine.")


def _in_seconds(point: Point) -> str:
    return f"{Decimal(f'{point.seconds.value:.3g}'):f} s" + (
        " (unstable)" if point.unstable else ""
    )
