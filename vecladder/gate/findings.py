"""What the gate can find, and how it decides. Nothing is run here."""

import math
from dataclasses import dataclass, field
from typing import Literal

from vecladder.measure.statistics import typical_time
from vecladder.results.model import Estimate

PASS, REGRESSION, BROKEN, INCONCLUSIVE = range(4)
RowFinding = Literal[
    "", "faster", "unclear", "remembers", "new",
    "slower", "more memory", "changed", "gone", "fails", "too noisy",
]  # fmt: skip
STATUS: dict[RowFinding, int] = {
    "fails": BROKEN,
    **dict.fromkeys(("slower", "more memory", "changed", "gone"), REGRESSION),
    "too noisy": INCONCLUSIVE,
}
"""The findings that do not pass, the gravest first."""

_PAIRS_TO_PASS, _PAIRS_TO_FAIL, _MOST_PAIRS, _MOST_PAIRS_IF_NOISY = 3, 5, 15, 30
_NEGLIGIBLE_BYTES = 64_000
_NEGLIGIBLE_GROWTH, _LEAST_GROWTH_RATIO = 8_000_000, 1.5


@dataclass
class Row:
    ladder: str
    rung: str = ""
    n: int | None = None
    finding: RowFinding = ""
    before: float | None = None
    after: float | None = None
    """Seconds, or bytes for "more memory"."""
    ratio: Estimate | None = None
    detail: str = ""

    @property
    def name(self) -> str:
        return f"{self.ladder}.{self.rung}" if self.rung else self.ladder


@dataclass
class GateResult:
    base: str
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, int] = field(default_factory=dict)
    """For each rung, the first of its ladder's sizes that would have cost too much."""
    problem: str = ""
    """Why the comparison could not be made at all."""

    @property
    def compared(self) -> set[str]:
        """The rungs that ran on both sides."""
        return {row.name for row in self.rows if row.ratio or row.finding == "remembers"}

    @property
    def status(self) -> int:
        found = {row.finding for row in self.rows}
        gravest = next((status for finding, status in STATUS.items() if finding in found), PASS)
        return BROKEN if self.problem or (gravest == PASS and not self.compared) else gravest


@dataclass
class PairedTimes:
    """One rung at one size, timed in pairs of fresh processes: the base's and the working tree's.

    A process keeps its memory layout and its threads until it ends, and both affect its times.
    So a pair counts as one observation, however many samples it took.
    """

    limit: float
    before: list[float] = field(default_factory=list)
    ratios: list[float] = field(default_factory=list)

    def add(self, base: list[float], now: list[float]) -> None:
        """Only each side's quickest sample counts, because other programs can only add time."""
        self.before.append(min(base))
        self.ratios.append(min(now) / min(base))

    @property
    def ratio(self) -> Estimate:
        return typical_time([self.ratios])

    def finding(self) -> RowFinding | None:
        """None while another pair is needed.

        With a limit of 1.1, half the limit is 1.05 and twice the limit is 1.21. A rung never
        passes while its interval reaches twice the limit.
        """
        if (pairs := len(self.ratios)) < _PAIRS_TO_PASS:
            return None
        ratio, half_limit, twice_limit = self.ratio, math.sqrt(self.limit), self.limit**2
        assert ratio.low and ratio.high
        if ratio.high < (twice_limit if max(self.ratios) < half_limit else self.limit):
            return "faster" if ratio.high < 1 / self.limit else ""
        if pairs >= _PAIRS_TO_FAIL and ratio.low > self.limit:
            return "slower"
        is_noisy = ratio.high >= twice_limit
        if pairs < (_MOST_PAIRS_IF_NOISY if is_noisy else _MOST_PAIRS):
            return None
        if ratio.value > self.limit and ratio.low > half_limit:
            return "slower"
        return "too noisy" if is_noisy else "unclear"

    def row(self, ladder: str, rung: str, n: int) -> Row:
        before, ratio = typical_time([self.before]).value, self.ratio
        return Row(ladder, rung, n, self.finding() or "", before, before * ratio.value, ratio)


def allocates_more(before: float, after: float, limit: float) -> bool:
    return after > max(limit * before, before + _NEGLIGIBLE_BYTES)


def grows_more(before: float, after: float, limit: float) -> bool:
    """The same question for the growth of the process, which is a much rougher figure."""
    return after > max(max(limit, _LEAST_GROWTH_RATIO) * before, before + _NEGLIGIBLE_GROWTH)
