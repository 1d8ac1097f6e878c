"""A kernel's top rung against other libraries: ratios, and the distance to the memory limit."""

from collections.abc import Iterator

from vecladder.measure.statistics import Measurement, is_unstable, speed_verdict, speedup
from vecladder.report.contents import Contents, Kernel, ShownRun
from vecladder.report.tables import PrintedTable, speedup_cells, table_of
from vecladder.results.model import Estimate, MatchResult, PeerResult
from vecladder.units import counted, duration, times

_OVER_THE_LIMIT = "our time ÷ data transfer"


def closest_peers(contents: Contents) -> PrintedTable:
    records = [
        {"ladder": kernel.name, "input": _input(contents, run, match)}
        | _against(match, _closest(match), "fastest peer")
        | {_OVER_THE_LIMIT: times(match.over_memory_limit) if match.over_memory_limit else ""}
        for kernel in contents.kernels
        for run, match in kernel.matches
        if not match.sweep
    ]
    caption = (
        "Each ladder's top rung (hand-tuned) and the fastest of its peers, on the same input and "
        "threads, every result checked first. The speed-up is the peer's time over ours. Data "
        "transfer is the time to just read the input and write the output, so near 1× memory "
        "bandwidth is the limit."
    )
    return table_of(records, caption, words=("input", "fastest peer", "remarks"))


def peer_tables(contents: Contents, kernel: Kernel) -> Iterator[tuple[str, PrintedTable]]:
    """For each input, its title and every peer, the fastest first."""
    for run, match in kernel.matches:
        if not match.sweep:
            records = [_against(match, peer, "peer") for peer in sorted(match.peers, key=_seconds)]
            caption = ""
            if match.over_memory_limit:
                caption = (
                    f"Ours takes {times(match.over_memory_limit)} as long as just reading the "
                    "input and writing the output."
                )
            yield _input(contents, run, match), table_of(records, caption, words=["remarks"])


def sweep(contents: Contents, kernel: Kernel, only_behind: bool = False) -> PrintedTable:
    """The top rung against a lower one, over shapes, types and memory orders."""
    cells = [(run, match) for run, match in kernel.matches if match.sweep]
    behind = [(run, match) for run, match in cells if _is_behind(match)]
    records = [
        {"input": _input(contents, run, match)} | _against(match, _closest(match), "against")
        for run, match in (behind if only_behind else cells)
    ]
    caption = (
        f"On {len(behind) or 'none'} of {counted(len(cells), 'other input')}, the top rung of "
        f"{kernel.name} is clearly slower than a lower rung."
    )
    return table_of(records, caption, words=("against", "remarks"))


def _against(match: MatchResult, peer: PeerResult | None, column: str) -> dict[str, str]:
    lead = _speedup(match, peer)
    return {
        column: peer.name if peer else "",
        "its time": duration(peer.seconds.value) if peer and peer.seconds else "",
        "our time": duration(match.seconds.value),
        **speedup_cells(lead),
        "remarks": _remark(lead) if lead else f"not timed: {peer.failure}" if peer else "no peer",
    }


def _remark(lead: Estimate) -> str:
    outcome = speed_verdict(lead)
    said = {"faster": [], "slower": ["ours is slower"]}.get(outcome, [outcome])
    return ", ".join([*said, "unstable"] if is_unstable(lead) else said)


def _speedup(match: MatchResult, peer: PeerResult | None) -> Estimate | None:
    if not (peer and peer.seconds):
        return None
    ours = Measurement([match.samples], match.seconds)
    return speedup(ours, over=Measurement([peer.samples], peer.seconds))


def _is_behind(match: MatchResult) -> bool:
    lead = _speedup(match, _closest(match))
    return lead is not None and speed_verdict(lead) == "slower"


def _closest(match: MatchResult) -> PeerResult | None:
    return min(match.peers, key=_seconds, default=None)


def _seconds(peer: PeerResult) -> float:
    return peer.seconds.value if peer.seconds else float("inf")


def _input(contents: Contents, run: ShownRun, match: MatchResult) -> str:
    return f"{match.case} ({run.label})" if len(contents.peer_runs) > 1 else match.case
