"""A ladder's result in words: which rung to write, from what size, and at what cost."""

from collections.abc import Iterator

from vecladder.measure.derive import shared_points
from vecladder.measure.statistics import clearly_faster
from vecladder.report import facts, ranking
from vecladder.report.verdicts import VERDICT_VERBS, differing_kinds, rung_label, tolerance
from vecladder.results.model import LadderResult, Point, RungResult
from vecladder.units import counted, memory

_NO_DIGIT_MATCHES = 0.1


def answer(ladder: LadderResult) -> str:
    return " ".join(sentences(ladder))


def sentences(ladder: LadderResult) -> list[str]:
    """The advice, its evidence, what tuning by hand adds, and what is wrong with other rungs."""
    if ladder.problem:
        return [f"This ladder could not be run: {ladder.problem}"]
    rungs, best = ranking.ordinary(ladder), ranking.advised(ladder)
    if best:
        said = [_advice(ladder, best, rungs), *_evidence(ladder, best, rungs)]
        for tuned in ranking.hand_tuned(ladder):
            said += _tuning(ladder, tuned, best)
    elif ranking.timed(ladder):
        said = [f"No rung is advised, since the reference, {ladder.rungs[0].name}, was not timed."]
    else:
        said = ["Nothing was timed."]
    for rung in ladder.rungs:
        if rung.verdict == "inconclusive":
            said.append(f"The check of {rung_label(rung)} is inconclusive.")
        elif rung.verdict != "agree":
            said.append(f"Do not use {rung_label(rung)}: it {VERDICT_VERBS[rung.verdict]}.")
        elif rung.differs_on and rung is not best:
            said.append(f"{rung_label(rung)} differs on {differing_kinds([rung])}.")
    return said


def _advice(ladder: LadderResult, best: RungResult, rungs: list[RungResult]) -> str:
    keep = best is ladder.rungs[0]
    other = "other rung, hand-tuned ones aside," if ranking.hand_tuned(ladder) else "other rung"
    faster = {p.n: rung for p in best.points if (rung := ranking.ahead_of(p, rungs))}
    if len(rungs) == 1:
        where = f": no {other} was timed"
    elif faster:
        where = _range(ladder, best, faster)
    elif keep:
        where = f": no {other} is clearly faster"
    elif len(best.points) == 1:
        where = ""
    elif best.points[-1].n < ranking.timed_sizes(rungs)[-1]:
        where = " at every size at which it ran"
    else:
        where = " at every size measured"
    caveat = f" (which differs on {differing_kinds([best])})" if best.differs_on else ""
    return f"{'Keep' if keep else 'Use'} {rung_label(best)}{caveat}{where}."


def _range(ladder: LadderResult, best: RungResult, faster: dict[int, RungResult]) -> str:
    """The sizes at which to use `best`. `faster` has the rung that beats it at each other size."""
    later = [point.n for point in best.points if point.n > max(faster)]
    earlier = [point.n for point in best.points if point.n < min(faster)]
    if later:
        passed = {(best.name, rung.name) for rung in faster.values()}
        overtaken = [each.by for each in ladder.crossovers if (each.winner, each.loser) in passed]
        where, n = f" from n={max(later[:1] + overtaken):,}", max(faster)
    else:
        where, n = f" up to n={earlier[-1]:,}" if earlier else "", min(faster)
    return f"{where}; at n={n:,}, {faster[n].name} is faster"


def _evidence(ladder: LadderResult, best: RungResult, rungs: list[RungResult]) -> Iterator[str]:
    reference, others = ladder.rungs[0], [rung for rung in rungs if rung is not best]
    if best is not reference:
        yield _agreement(ladder, best)

    top = best.points[-1]
    where = facts.at_size(ladder, top.n)
    leads = ranking.beats(best, reference)
    if leads:
        yield _lead(ladder, "It", best, reference)
    if not (leads and reference.at(top.n)):
        yield f"It takes {_cost(top)}{where}."
    for rival, point in ranking.ranked(others, top.n)[:1]:
        if not (leads and rival is reference):
            clear = clearly_faster(top, point) or clearly_faster(point, top)
            verdict = "" if clear else ": no clear difference"
            yield f"Its closest rival, {rival.name}, takes {_cost(point)}{verdict}."
    if (largest := ranking.timed_sizes(rungs)[-1]) > top.n:
        rung, point = ranking.ranked(others, largest)[0]
        yield (
            f"It was not timed past n={top.n:,}; "
            f"at n={largest:,}, {rung.name} takes {facts.time_text(point)}."
        )
    yield from _set_up_costs(ladder, best)
    if best.differs_on and (alike := [rung for rung in others if not rung.differs_on]):
        safer = ranking.best(alike).name
        yield f"If your data can be of a kind on which {best.name} differs, use {safer}."


def _agreement(ladder: LadderResult, rung: RungResult) -> str:
    subject = "Otherwise it" if rung.differs_on else "It"
    worst = facts.largest_error(rung)
    error = f"; its largest error is {facts.error_text(worst.error)}" if worst else ""
    if worst and ladder.tolerance == "derived" and (worst.error or 0) > _NO_DIGIT_MATCHES:
        error = f"; both results are only rounding around 0{facts.at_size(ladder, worst.n)}"
    return f"{subject} agrees with {ladder.rungs[0].name} {tolerance(ladder)}{error}."


def _lead(ladder: LadderResult, subject: str, rung: RungResult, other: RungResult) -> str:
    """At the largest size that both share."""
    point, theirs = shared_points(rung, other)[-1]
    return (
        f"{subject} is {facts.lead_text(point, theirs)} as fast as {other.name}"
        f"{facts.at_size(ladder, point.n)}: {_cost(point)} against {_cost(theirs)}."
    )


def _tuning(ladder: LadderResult, tuned: RungResult, best: RungResult) -> Iterator[str]:
    if ranking.beats(tuned, best):
        yield _lead(ladder, rung_label(tuned), tuned, best)
        yield from _set_up_costs(ladder, tuned)
    elif shared := shared_points(tuned, best):
        where = facts.at_size(ladder, shared[-1][0].n)
        yield f"{rung_label(tuned)} is not clearly faster than {best.name}{where}."


def _set_up_costs(ladder: LadderResult, rung: RungResult) -> Iterator[str]:
    if compiling := facts.compiling(ladder, rung):
        sentence = f"{compiling.label} takes {compiling.value} {compiling.detail}".strip()
        if repaid := [(p.n, p.calls_to_repay) for p in rung.points if p.calls_to_repay]:
            n, calls = repaid[-1]
            sentence += f", repaid after {counted(calls, 'call')}{facts.at_size(ladder, n)}"
        yield f"{sentence}."
    if preparing := facts.preparing(ladder, rung):
        yield f"Preparing its arguments takes {preparing.value} more {preparing.detail}."


def _cost(point: Point) -> str:
    time = facts.time_text(point)
    return time if point.peak_bytes is None else f"{time} and {memory(point.peak_bytes)}"
