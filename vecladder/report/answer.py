"""A ladder's result in words: which rung to use, from what size, at what memory."""

from vecladder.report.outline import VERDICT_WORDS, counted, points_at, timed, timed_sizes
from vecladder.results.model import LadderResult, Point, RungResult
from vecladder.units import duration, memory, times


def answer(ladder: LadderResult) -> str:
    return " ".join(sentences(ladder))


def sentences(ladder: LadderResult) -> list[str]:
    """The advice first, then its evidence, then the rungs to avoid."""
    if ladder.problem:
        return [f"This ladder could not be run: {ladder.problem}"]
    on_cpu = [rung for rung in timed(ladder) if not rung.on_device]
    on_device = [rung for rung in timed(ladder) if rung.on_device]
    said = _advice(ladder, on_cpu) if on_cpu else ["Nothing was timed."]
    said += [_about_device(rung, on_cpu) for rung in on_device]
    for rung in ladder.rungs:
        if rung.verdict == "inconclusive":
            said.append(f"The check of {rung.name} is inconclusive.")
        elif rung.verdict != "agree":
            said.append(f"Do not use {rung.name}: it {VERDICT_WORDS[rung.verdict]}.")
    return said


def _advice(ladder: LadderResult, rungs: list[RungResult]) -> list[str]:
    reference = ladder.rungs[0]
    sizes = timed_sizes(rungs)
    (best, top), *others = _ranked(rungs, sizes[-1])
    if top.comparison in ("no clear difference", "slower") and (own := reference.at(top.n)):
        others = [(best, top)]
        best, top = reference, own

    cost = f"At n={top.n:,} it takes {_cost(top)}"
    if len(rungs) == 1:
        return [f"Only {best.name} was timed.", f"{cost}."]
    if others:
        cost += f", against {_cost(others[0][1])} for {others[0][0].name}"
    said = [_choice(ladder, best, rungs, sizes), f"{cost}."]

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


def _choice(
    ladder: LadderResult, best: RungResult, rungs: list[RungResult], sizes: list[int]
) -> str:
    names = {rung.name for rung in rungs}
    overtaken = [c for c in ladder.crossovers if c.winner == best.name and c.loser in names]
    keep = best is ladder.rungs[0]
    verb = "Keep" if keep else "Use"
    if overtaken:
        last = max(overtaken, key=lambda crossover: (crossover.by, crossover.after))
        faster = _ranked(rungs, last.after)[0][0].name
        return f"{verb} {best.name} from n={last.by:,}; at n={last.after:,}, {faster} is faster."
    if keep:
        beaten = any(point.comparison == "faster" for rung in rungs for point in rung.points)
        where = f" at n={sizes[-1]:,}" if beaten else ""
        return f"Keep {best.name}: no rung is clearly faster{where}."
    start = _ahead_from(best, rungs)
    if len(sizes) == 1:
        return f"Use {best.name}."
    if start == sizes[0]:
        return f"Use {best.name} at every size measured."
    return f"Use {best.name} from n={start:,}."


def _about_device(rung: RungResult, on_cpu: list[RungResult]) -> str:
    top = rung.points[-1]
    said = f"On the GPU, {rung.name} takes {duration(top.seconds.value)}"
    if top.device_bytes is not None:
        said += f" and {memory(top.device_bytes)} of device memory"
    said += f" at n={top.n:,}"
    if not points_at(on_cpu, top.n):
        return f"{said}."
    start = _ahead_from(rung, on_cpu)
    return f"{said}, " + (f"ahead of the CPU from n={start:,}." if start else "behind the CPU.")


def _ranked(rungs: list[RungResult], n: int) -> list[tuple[RungResult, Point]]:
    return sorted(points_at(rungs, n), key=lambda pair: pair[1].seconds.value)


def _ahead_from(rung: RungResult, rivals: list[RungResult]) -> int | None:
    """The size from which no rival took less time, if there is one."""
    start = None
    for point in reversed(rung.points):
        if any(p.seconds.value < point.seconds.value for _, p in points_at(rivals, point.n)):
            break
        start = point.n
    return start


def _cost(point: Point) -> str:
    time = duration(point.seconds.value)
    return time if point.peak_bytes is None else f"{time} and {memory(point.peak_bytes)}"
