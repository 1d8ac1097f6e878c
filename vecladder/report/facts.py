"""What was measured of one rung, ready to print. Every output words these figures alike."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from vecladder.measure.derive import MOST_OF_THE_BANDWIDTH, exponent
from vecladder.measure.statistics import is_unstable, speed_verdict, speedup
from vecladder.report import ranking
from vecladder.report.verdicts import rung_label
from vecladder.results.model import Estimate, LadderResult, Point, RungResult
from vecladder.units import counted, duration, memory, three_digits, times

_LIMITS = {"memory": "memory bandwidth", "arithmetic": "arithmetic speed"}
_ERROR_AS_A_PERCENTAGE = 1e-3
_MOST_CROSSOVERS = 10


@dataclass(frozen=True)
class Fact:
    """Such as "Peak memory", "80 kB", "at n=10,000"."""

    label: str
    value: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.label.lower()} {self.value} {self.detail}".rstrip()


def interval(estimate: Estimate, text: Callable[[float], str]) -> str:
    """Such as "1.2 to 1.3 ms". Empty for a single call, which has no interval."""
    if estimate.low is None or estimate.high is None:
        return ""
    low, high = text(estimate.low), text(estimate.high)
    number, _, unit = low.partition(" ")
    return f"{number if high.endswith(f' {unit}') else low} to {high}"


def time_text(point: Point) -> str:
    return duration(point.seconds.value) + (" (unstable)" if point.unstable else "")


def lead_text(point: Point, other: Point, marked: bool = False) -> str:
    """How many times as fast. From an unstable point, only a range, which may be `marked`."""
    lead = speedup(point, over=other)
    if not (point.unstable or other.unstable or is_unstable(lead)):
        return times(lead.value)
    text = interval(lead, times) or f"roughly {times(lead.value)}"
    return f"{text} (unstable)" if marked else text


def error_text(error: float | None) -> str:
    if error and error >= _ERROR_AS_A_PERCENTAGE:
        return f"{three_digits(100 * error)}%"
    return f"{error:.1e}" if error else "0"


def at_size(ladder: LadderResult, n: int) -> str:
    return "" if ladder.single_input else f" at n={n:,}"


def has_unstable_speedup(ladder: LadderResult, point: Point) -> bool:
    lead = ranking.over_reference(ladder, point)
    return point.unstable or bool(lead and is_unstable(lead))


def remarks(ladder: LadderResult, point: Point) -> list[str]:
    lead = ranking.over_reference(ladder, point)
    return [
        *([speed_verdict(lead)] if lead else []),
        *(["one call"] if point.seconds.low is None else []),
        *(["unstable"] if has_unstable_speedup(ladder, point) else []),
    ]


def largest_error(rung: RungResult) -> Point | None:
    checked = [p for p in rung.points if p.error is not None and p.checked_against != rung.name]
    return max(checked, key=lambda point: point.error or 0, default=None)


def compiling(ladder: LadderResult, rung: RungResult) -> Fact | None:
    if not rung.compile_seconds:
        return None
    label = "Loading compiled code" if rung.first_call == "loaded a cache" else "Compiling"
    size = at_size(ladder, rung.compiled_at).strip() if rung.compiled_at else ""
    return Fact(label, duration(rung.compile_seconds), size)


def preparing(ladder: LadderResult, rung: RungResult) -> Fact | None:
    prepared = [(p.n, p.prepare_seconds) for p in rung.points if p.prepare_seconds]
    if not prepared:
        return None
    n, seconds = prepared[-1]
    where = "on this input" if ladder.single_input else f"at n={n:,}"
    if rung is not ladder.rungs[0]:
        where += f"; with that time included it {_rank_with_preparing(ladder, rung)}"
    return Fact("Preparing", duration(seconds), where)


def _rank_with_preparing(ladder: LadderResult, rung: RungResult) -> str:
    """Which rungs it beats if every call is prepared anew: all the others, or the reference."""
    reference = ladder.rungs[0]
    claims = {"is the fastest": ranking.timed(ladder), f"beats {reference.name}": [reference]}
    for claim, rivals in claims.items():
        if start := ranking.wins_when_prepared_from(rung, rivals):
            return claim if ladder.single_input else f"{claim} from n={start:,}"
    is_slower = ranking.wins_when_prepared_from(reference, [rung])
    return f"{'is slower than' if is_slower else 'does not clearly beat'} {reference.name}"


def limit_share(point: Point) -> Fact | None:
    # Results of format 1 hold larger shares, for data to which the limit did not apply.
    if not (point.limit and 0.01 <= (point.limit_share or 0) <= MOST_OF_THE_BANDWIDTH):
        return None
    return Fact("Reaches", f"{point.limit_share:.0%}", f"of the {_LIMITS[point.limit]}")


def _growth(ladder: LadderResult, rung: RungResult) -> Iterator[Fact]:
    """How the time grows with n, and how near it comes to the machine's limit."""
    top = rung.points[-1]
    # Worked out anew, since results of format 1 hold exponents that fixed overhead decided.
    if growth := exponent(rung.points):
        detail = interval(growth, "{:.2f}".format)
        yield Fact("Time grows as", f"n^{growth.value:.2f}", detail and f"({detail})")
    if share := limit_share(top):
        yield Fact(share.label, share.value, share.detail + at_size(ladder, top.n))


def _set_up(ladder: LadderResult, rung: RungResult) -> Iterator[Fact]:
    """The costs that are no part of the times."""
    top = rung.points[-1]
    if cost := compiling(ladder, rung):
        yield cost
    if top.calls_to_repay:
        calls = counted(top.calls_to_repay, "call")
        yield Fact("Repaid after", calls, at_size(ladder, top.n).strip())
    if cost := preparing(ladder, rung):
        yield cost


def rung_facts(ladder: LadderResult, rung: RungResult) -> Iterator[Fact]:
    """All that stands beside a rung's source."""
    if rung.verdict != "agree" or not rung.points:
        return
    top = rung.points[-1]
    if shared := rung.at(ranking.compared_size(ladder) or 0):
        yield _time(ladder, shared)
        if (reference := ladder.rungs[0].at(shared.n)) and reference is not shared:
            factor, ends = lead_text(shared, reference), interval(speedup(shared, reference), times)
            detail = ([] if ends in factor else [ends]) + remarks(ladder, shared)
            yield Fact("Speed-up", factor, ", ".join(detail))
    if top is not shared:
        yield _time(ladder, top)
    for n, peak in [(p.n, p.peak_bytes) for p in rung.points if p.peak_bytes is not None][-1:]:
        yield Fact("Peak memory", memory(peak), at_size(ladder, n).strip())
    if worst := largest_error(rung):
        yield Fact("Largest error", error_text(worst.error), f"against {worst.checked_against}")
    yield from _growth(ladder, rung)
    yield from _set_up(ladder, rung)


def _time(ladder: LadderResult, point: Point) -> Fact:
    detail = interval(point.seconds, duration) or "one call"
    detail += ", unstable" if point.unstable else ""
    return Fact(f"Time{at_size(ladder, point.n)}", duration(point.seconds.value), detail)


def left_out(ladder: LadderResult) -> Iterator[str]:
    skipped = defaultdict(list)
    for n, reason in sorted(ladder.skipped_sizes.items()):
        skipped[reason].append(str(n))
    for reason, sizes in skipped.items():
        yield f"skipped n={', '.join(sizes)}: {reason}"
    yield from (f"{rung_label(rung)}: {rung.stopped}" for rung in ladder.rungs if rung.stopped)


def crossovers(ladder: LadderResult) -> Iterator[str]:
    """Every pair of rungs may cross, so of many, those of the advised rung come first."""
    labels = {rung.name: rung_label(rung) for rung in ranking.timed(ladder)}
    found = [each for each in ladder.crossovers if each.winner in labels and each.loser in labels]
    if len(found) > _MOST_CROSSOVERS and (best := ranking.advised(ladder)):
        found.sort(key=lambda each: best.name not in (each.winner, each.loser))
    for each in found[:_MOST_CROSSOVERS]:
        yield (
            f"{labels[each.winner]} overtakes {labels[each.loser]} between n={each.after:,} "
            f"and {each.by:,} (interpolated: about {each.estimate:,})"
        )
    if rest := found[_MOST_CROSSOVERS:]:
        yield f"results.json has {counted(len(rest), 'more crossover')}"


def notes(ladder: LadderResult) -> Iterator[str]:
    """What stands below the table of times, in the terminal and in a notebook."""
    yield from left_out(ladder)
    best = ranking.advised(ladder)
    for rung in ranking.timed(ladder):
        found = list(_growth(ladder, rung))
        if rung is not best:  # whose costs are in the answer
            found += _set_up(ladder, rung)
        if found:
            yield f"{rung_label(rung)}: {'; '.join(map(str, found))}"
    yield from crossovers(ladder)
    yield from ladder.notes
