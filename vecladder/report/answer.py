"""A ladder's result in words: which rung to use, from what size, at what memory."""

from itertools import pairwise

from vecladder.report.outline import VERDICT_WORDS, counted, points_at, timed, timed_sizes
from vecladder.results.model import LadderResult, Point, RungResult
from vecladder.units import duration, memory, times


def answer(ladder: LadderResult) -> str:
    return " ".join(sentences(ladder))


def sentences(ladder: LadderResult) -> list[str]:
    """The advice first, then its evidence, then the rungs to avoid."""
    if ladder.problem:
        return [f"This ladder could not be run: {ladder.problem}"]
    said = _advice(ladder, timed(ladder)) if timed(ladder) else ["Nothing was timed."]
    for rung in ladder.rungs:
        if rung.verdict == "inconclusive":
            said.append(f"The check of {rung.name} is inconclusive.")
        elif rung.verdict != "agree":
            said.append(f"Do not use {rung.name}: it {VERDICT_WORDS[rung.verdict]}.")
    return said


def _advice(ladder: LadderResult, rungs: list[RungResult]) -> list[str]:
    reference = ladder.rungs[0]
    best = _best(reference, rungs)
    top = best.points[-1]
    cost = f"At n={top.n:,} it takes {_cost(top)}"
    if len(rungs) == 1:
        return [f"Keep {best.name}: no other rung was timed.", f"{cost}."]
    if rivals := [(rung, point) for rung, point in _ranked(rungs, top.n) if rung is not best]:
        rival, point = rivals[0]
        cost += f", against {_cost(point)} for {rival.name}"
        paired = reference is best or reference is rival  # then the speed-up says it better
        if not (paired or _clearly_faster(top, point)):
            cost += " (the times' intervals overlap)"
    else:
        cost += " (no other rung ran at that size)"
    said = [_choice(ladder, best, rungs), f"{cost}."]

    compared = [point for point in best.points if point.speedup and point.comparison == "faster"]
    if compared and (speedup := compared[-1].speedup):
        where = "It is" if compared[-1] is top else f"At n={compared[-1].n:,} it is"
        said.append(f"{where} {times(speedup.value)} as fast as {reference.name}.")
    if top.calls_to_repay and best.compile_seconds:
        start = "Loading its machine code" if best.first_call == "loaded a cache" else "Compiling"
        said.append(
            f"{start} takes {duration(best.compile_seconds)}, "
            f"repaid after {counted(top.calls_to_repay, 'call')} at n={top.n:,}."
        )
    return said


def _best(reference: RungResult, rungs: list[RungResult]) -> RungResult:
    """The fastest at the largest size. Of those too close to call, the most frequent leader."""
    sizes = timed_sizes(rungs)
    ranked = _ranked(rungs, sizes[-1])
    if reference.at(sizes[-1]):
        ranked = [(rung, point) for rung, point in ranked if point.comparison == "faster"]
        if not ranked:
            return reference
    close = [rung for rung, point in ranked if not _clearly_faster(ranked[0][1], point)]
    leaders = [_ranked(rungs, n)[0][0].name for n in sizes]
    return max(close, key=lambda rung: leaders.count(rung.name))


def _choice(ladder: LadderResult, best: RungResult, rungs: list[RungResult]) -> str:
    keep = best is ladder.rungs[0]
    names = {rung.name for rung in rungs}
    # (a size at which another rung is clearly faster, the size from which it no longer is)
    behind = [
        (crossover.after, crossover.by)
        for crossover in ladder.crossovers
        if crossover.winner == best.name and crossover.loser in names
    ] + [
        (point.n, following.n)
        for point, following in pairwise(best.points)
        for _, other in points_at(rungs, point.n)
        if _clearly_faster(other, point) or (keep and other.comparison == "faster")
    ]
    if behind:
        until, start = max(n for n, _ in behind), max(n for _, n in behind)
        faster = next(rung.name for rung, _ in _ranked(rungs, until) if rung is not best)
        verb = "Keep" if keep else "Use"
        return f"{verb} {best.name} from n={start:,}; at n={until:,}, {faster} is faster."
    if keep:
        return f"Keep {best.name}: no rung is clearly faster."
    return f"Use {best.name}{' at every size measured' if len(best.points) > 1 else ''}."


def _ranked(rungs: list[RungResult], n: int) -> list[tuple[RungResult, Point]]:
    return sorted(points_at(rungs, n), key=lambda pair: pair[1].seconds.value)


def _clearly_faster(point: Point, other: Point) -> bool:
    return (point.seconds.high or point.seconds.value) < (other.seconds.low or other.seconds.value)


def _cost(point: Point) -> str:
    time = duration(point.seconds.value)
    return time if point.peak_bytes is None else f"{time} and {memory(point.peak_bytes)}"
