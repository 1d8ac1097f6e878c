"""What the gate can find, and how it decides. Nothing is run here."""

import math
from dataclasses import dataclass, field
from typing import Literal

from vecladder.measure.statistics import typical_time
from vecladder.results.model import Estimate

PASS, REGRESSION, BROKEN = range(3)
Finding = Literal[
    "", "faster", "unclear", "new", "slower", "more memory", "changed", "gone", "fails"
]
STATUS: dict[Finding, int] = {
    **dict.fromkeys(("slower", "more memory", "changed", "gone"), REGRESSION),
    "fails": BROKEN,
}

_PAIRS_TO_PASS, _PAIRS_TO_FAIL, _MOST_PAIRS = 3, 5, 15
_NEGLIGIBLE_BYTES = 64_000


@dataclass
class Row:
    ladder: str
    rung: str = ""
    n: int | None = None
    finding: Finding = ""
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
    problem: str = ""
    """Why the comparison could not be made at all."""

    @property
    def status(self) -> int:
        worst = max((STATUS.get(row.finding, PASS) for row in self.rows), default=PASS)
        compared = any(row.ratio for row in self.rows)
        return BROKEN if self.problem or not (worst or compared) else worst


@dataclass
class Pairs:
    """One rung at one size, timed in pairs of fresh processes: the base's and the working tree's.

    A process keeps its luck in memory layout and threads for life, so a pair counts as one
    observation however many rounds it made.
    """

    limit: float
    before: list[float] = field(default_factory=list)
    ratios: list[float] = field(default_factory=list)

    def add(self, base: list[float], now: list[float]) -> None:
        """Each side's quickest sample counts. Other work only adds time, and where the cores are
        overbooked it can fall into step with the rounds, and hit one side in most of them."""
        self.before.append(min(base))
        self.ratios.append(min(now) / min(base))

    @property
    def ratio(self) -> Estimate:
        return typical_time([self.ratios])

    def finding(self) -> Finding | None:
        """None while another pair is needed."""
        if len(self.ratios) < _PAIRS_TO_PASS:
            return None
        ratio, halfway = self.ratio, math.sqrt(self.limit)
        assert ratio.low and ratio.high
        if ratio.high < self.limit or max(self.ratios) < halfway:
            return "faster" if ratio.high < 1 / self.limit else ""
        if len(self.ratios) >= _PAIRS_TO_FAIL and ratio.low > self.limit:
            return "slower"
        if len(self.ratios) < _MOST_PAIRS:
            return None
        return "slower" if ratio.value > self.limit and ratio.low > halfway else "unclear"

    def row(self, ladder: str, rung: str, n: int) -> Row:
        before, ratio = typical_time([self.before]).value, self.ratio
        return Row(ladder, rung, n, self.finding() or "", before, before * ratio.value, ratio)


def is_hungrier(before: float, after: float, limit: float) -> bool:
    return after > max(limit * before, before + _NEGLIGIBLE_BYTES)
