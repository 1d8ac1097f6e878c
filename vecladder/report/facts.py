"""The figures that stand in tables and beside a rung's source, ready to print."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from vecladder.report.outline import Kernel, Run, compared_size, counted, timed
from vecladder.results.model import (
    Estimate,
    LadderResult,
    MatchResult,
    PeerResult,
    Point,
    RungResult,
)
from vecladder.units import duration, memory, three_digits, times


@dataclass
class Fact:
    label: str
    value: str
    detail: str = ""


def interval(estimate: Estimate, text: Callable[[float], str]) -> str:
    if estimate.low is None or estimate.high is None:
        return "no interval"
    low, high = text(estimate.low), text(estimate.high)
    number, _, unit = low.partition(" ")
    return f"{number if high.endswith(f' {unit}') else low} to {high}"


def error_text(error: float) -> str:
    return "none" if error == 0 else f"{error:.1e}"


def rung_facts(ladder: LadderResult, rung: RungResult) -> Iterator[Fact]:
    if rung.verdict != "agree" or not rung.points:
        return
    top = rung.points[-1]
    size = compared_size(ladder)
    shared = rung.at(size) if size else None
    if shared:
        yield _time(shared)
    if shared and shared.speedup and rung is not ladder.rungs[0]:
        detail = interval(shared.speedup, times)
        if shared.comparison and shared.comparison != "faster":
            detail += f", {shared.comparison}"
        yield Fact("Speed-up", times(shared.speedup.value), detail)
    if top is not shared:
        yield _time(top)
    if traced := [(p.n, p.peak_bytes) for p in rung.points if p.peak_bytes is not None]:
        yield Fact("Peak memory", memory(traced[-1][1]), f"at n={traced[-1][0]:,}")
    checked = [p for p in rung.points if p.error is not None and p.checked_against != rung.name]
    if checked:
        worst = max(checked, key=lambda point: point.error or 0)
        detail = f"against {worst.checked_against}"
        yield Fact("Largest error", error_text(worst.error or 0), detail)
    if rung.exponent:
        detail = interval(rung.exponent, "{:.2f}".format)
        yield Fact("Growth exponent", f"{rung.exponent.value:.2f}", detail)
    if top.limit_share is not None:
        share = f"{three_digits(100 * top.limit_share)}%"
        yield Fact("Share of limit", share, f"{top.limit}, n={top.n:,}")
    if rung.first_call_seconds is not None:
        how = rung.first_call if rung.first_call and rung.first_call != "plain" else ""
        yield Fact("First call", duration(rung.first_call_seconds), how)
    if top.calls_to_repay:
        yield Fact("Repaid after", counted(top.calls_to_repay, "call"), f"at n={top.n:,}")


def _time(point: Point) -> Fact:
    detail = interval(point.seconds, duration) + (", unstable" if point.unstable else "")
    return Fact(f"Time, n={point.n:,}", duration(point.seconds.value), detail)


def speedup_at(ladder: LadderResult, rung: RungResult) -> Point | None:
    """The point whose speed-up an overview quotes. The reference's own counts as 1×."""
    size = compared_size(ladder)
    if rung.verdict != "agree" or size is None:
        return None
    point = rung.at(size)
    return point if point and (point.speedup or rung is ladder.rungs[0]) else None


def bar_scale(ladders: list[LadderResult]) -> Callable[[float], float]:
    """From a speed-up to a percentage, logarithmic and the same for all of `ladders`."""
    points = [speedup_at(ladder, rung) for ladder in ladders for rung in ladder.rungs]
    ratios = [1.0, *(point.speedup.value for point in points if point and point.speedup)]
    low, high = math.log10(min(ratios)), max(math.log10(max(ratios)), 1.0)
    return lambda ratio: round(3 + 97 * (math.log10(ratio) - low) / (high - low), 1)


def across_runs(kernel: Kernel) -> Iterator[tuple[str, int | None, list[Point | None]]]:
    """Each rung at the largest size that the runs which timed it share, a point for each run."""
    for name in kernel.rungs():
        found = [
            {point.n: point for rung in timed(ladder) if rung.name == name for point in rung.points}
            for _, ladder in kernel.ladders
        ]
        sizes = [set(points) for points in found if points]
        n = max(set.intersection(*sizes), default=None) if sizes else None
        yield name, n, [points.get(n) if n else None for points in found]


def closest_peer(match: MatchResult) -> PeerResult | None:
    """The fastest peer that is raced, or failing that the fastest that is shown."""
    return min(
        (peer for peer in match.peers if peer.ratio),
        key=lambda peer: (peer.target is None, peer.ratio.value if peer.ratio else 0),
        default=None,
    )


def environment_rows(runs: list[Run]) -> dict[str, list[str]]:
    """Each thing recorded about the machine and the software, with its value in every run."""
    columns = [_described(run) for run in runs]
    labels = dict.fromkeys(label for column in columns for label in column if column[label])
    return {label: [column.get(label) or "—" for column in columns] for label in labels}


def differences(runs: list[Run]) -> dict[str, list[str]]:
    """The rows in which the runs differ, but for those that differ between any two runs."""
    always = ("Measured", "Memory limit", "Arithmetic limit")
    rows = environment_rows(runs).items()
    return {label: row for label, row in rows if len(set(row)) > 1 and label not in always}


def _described(run: Run) -> dict[str, str]:
    environment = run.results.environment
    reading, arithmetic = environment.bytes_per_second, environment.flops_per_second
    return {
        "Processor": environment.cpu,
        "Cores": str(environment.cores),
        "Threads": str(environment.threads),
        "Memory limit": f"{memory(reading)}/s" if reading else "",
        "Arithmetic limit": f"{three_digits(arithmetic / 1e9)} GFLOP/s" if arithmetic else "",
        "System": environment.system,
        "BLAS": environment.blas,
        "Commit": environment.commit or "",
        "Seed": str(environment.seed),
        "Processes": str(environment.processes),
        "Measured": run.results.created.replace("T", " "),
        **environment.versions,
    }
