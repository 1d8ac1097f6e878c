"""The contents of `results.json`. Times are in seconds, sizes in bytes, intervals 95%."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

FORMAT = 2
HIGHEST = "highest"
"""In a history, in place of a rung's name: the last rung that each commit's ladder has."""

Parameter = bool | int | float | str | None
Verdict = Literal["agree", "disagree", "error", "inconclusive"]
SpeedVerdict = Literal["faster", "slower", "no clear difference"]
FirstCall = Literal["plain", "compiled", "loaded a cache"]


def params_label(params: Mapping[str, object]) -> str:
    """Such as "d=2, dtype=float32"."""
    return ", ".join(f"{name}={value}" for name, value in params.items())


@dataclass(frozen=True)
class Tolerance:
    """Floats agree where |got - expected| <= atol + rtol·|expected|."""

    rtol: float = 0.0
    atol: float = 0.0

    def __str__(self) -> str:
        return f"rtol={self.rtol:g}, atol={self.atol:g}"


@dataclass
class Estimate:
    """A value and its interval. One that rests on a single call has no interval."""

    value: float
    low: float | None = None
    high: float | None = None


@dataclass
class Failure:
    """Why a rung's verdict is not `agree`."""

    summary: str
    n: int | None = None
    seed: int | None = None
    against: str = ""
    where: str = ""
    expected: str = ""
    got: str = ""
    digits: float | None = None
    cause: str = ""
    traceback: str = ""
    repeat: str = ""

    def lines(self) -> list[str]:
        """The explanation as every output words it; the traceback is left to the caller."""
        lines = [self.summary]
        if self.n is not None:
            lines.append(f"smallest failing size found: n={self.n}, seed {self.seed}")
        if self.where:
            values = f"{self.against} gives {self.expected}, this gives {self.got}"
            lines.append(f"at {self.where}: {values}")
        if self.digits is not None:
            lines.append(f"matching digits: {self.digits:.1f}")
        if self.cause:
            lines.append(f"likely cause: {self.cause}")
        if self.repeat:
            lines.append(f"repeat it: {self.repeat}")
        return lines


@dataclass
class Difference:
    """An input of a kind that `setup` did not make, on which a rung and the reference differ."""

    kind: str
    arguments: str
    """Python source for the tuple of arguments."""
    against: str
    expected: str
    got: str
    cause: str = ""

    def lines(self) -> list[str]:
        return [
            f"differs on {self.kind}, for example with",
            f"  arguments = {self.arguments}",
            f"  {self.against} gives {self.expected}",
            f"  this gives {self.got}",
            *([f"  likely cause: {self.cause}"] if self.cause else []),
        ]


@dataclass(frozen=True)
class Source:
    """The text of one function."""

    name: str
    file: str
    """Relative to the ladder's package or folder, never a path of the machine."""
    first_line: int
    text: str


@dataclass
class LineShare:
    """One line of a rung or of its helpers, as a profiler saw it apart from the timings."""

    file: str
    line: int
    share: float
    runs: int


@dataclass
class Point:
    """One rung at one timed size."""

    n: int
    samples: list[list[float]]
    """Seconds per call, a list per process. Equal positions in two rungs share a round."""
    seconds: Estimate
    checked_against: str
    """The reference, or where that did not run, the lowest rung that did (perhaps this one)."""
    error: float | None = None
    """The largest difference from that rung, relative to the largest value of the output."""
    speedup: Estimate | None = None
    comparison: SpeedVerdict | None = None
    unstable: bool = False
    peak_bytes: int | None = None
    limit_share: float | None = None
    """The share reached of the machine's limit, the one that `limit` names."""
    limit: Literal["memory", "arithmetic"] | None = None
    calls_to_repay: int | None = None
    """Calls after which compiling has paid off against the fastest rung that compiles nothing."""
    prepare_seconds: float | None = None
    """What the rung's `PREPARE` function takes. It is no part of `seconds`."""


@dataclass
class RungResult:
    """Only a rung that agrees is timed, so any other has no points."""

    name: str
    doc: str = ""
    source: str = ""
    verdict: Verdict = "inconclusive"
    failure: Failure | None = None
    first_call_seconds: float | None = None
    first_call: FirstCall | None = None
    compile_seconds: float = 0.0
    """The longest that one call spent compiling or loading machine code."""
    compiled_at: int | None = None
    """The n of that call."""
    stopped: str = ""
    """From which size the rung was not run, and why."""
    published: tuple[int, float] | None = None
    """(n, seconds) as published elsewhere: another machine's figure, never ours."""
    exponent: Estimate | None = None
    """The p in time ∝ n^p, over the largest sizes."""
    points: list[Point] = field(default_factory=list)
    differs_on: list[Difference] = field(default_factory=list)
    hand_tuned: bool = False
    code: list[Source] = field(default_factory=list)
    """The rung's own function, then the helpers that it calls."""
    line_shares: list[LineShare] = field(default_factory=list)
    profiled_at: int | None = None
    """The n of `line_shares`."""

    @property
    def qualified_verdict(self) -> str:
        """The verdict as every output words it, such as "agree, but differs on ties"."""
        kinds = ", ".join(difference.kind for difference in self.differs_on)
        return (
            f"agree, but differs on {kinds}" if kinds and self.verdict == "agree" else self.verdict
        )

    def difference_lines(self) -> list[str]:
        return [line for difference in self.differs_on for line in difference.lines()]

    def at(self, n: int) -> Point | None:
        return next((point for point in self.points if point.n == n), None)


@dataclass
class Crossover:
    """`loser` is clearly faster at n=`after`, and `winner` at every size from `by` on."""

    winner: str
    loser: str
    after: int
    by: int
    estimate: int
    """Interpolated between the two, so not a measurement."""


@dataclass
class Publication:
    """Where the rungs' `published` figures come from."""

    title: str
    year: int | None = None
    url: str = ""


@dataclass
class LadderResult:
    name: str
    doc: str = ""
    size_label: str = "n"
    sizes: list[int] = field(default_factory=list)
    rungs: list[RungResult] = field(default_factory=list)
    """The reference comes first."""
    checked_sizes: list[int] = field(default_factory=list)
    skipped_sizes: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    crossovers: list[Crossover] = field(default_factory=list)
    problem: str = ""
    """Why the ladder could not be run at all; it then has no rungs."""
    tolerance: Tolerance | Literal["derived", "distribution", "not recorded"] = "derived"
    params: dict[str, Parameter] = field(default_factory=dict)
    """Each combination of `PARAMS` and thread counts is a `LadderResult` of the same name."""
    varied: list[str] = field(default_factory=list)
    """The kinds of varied input that were tried."""
    single_input: bool = False
    """The arguments were given as they are, so the one entry of `sizes` is no size."""
    replaces: str = ""
    """The kind of loop that the ladder replaces, by which a report groups it."""
    published_in: Publication | None = None


@dataclass
class PeerResult:
    name: str
    samples: list[float] = field(default_factory=list)
    seconds: Estimate | None = None
    ratio: Estimate | None = None
    """Its time over ours."""
    target: float | None = None
    failure: str = ""
    """Set if its result is not ours; it is then not timed."""


@dataclass
class MatchResult:
    """A kernel's top rung against its peers, on one input."""

    kernel: str
    case: str
    samples: list[float]
    seconds: Estimate
    peers: list[PeerResult]
    over_memory_limit: float | None = None
    """Our time over that of only moving the bytes, measured in the same rounds."""
    met: bool = False
    """Whether every target is reached."""
    sweep: bool = False
    """A cell of the sweep, whose peers are the kernel's own `full_numpy` and `numba_loops`."""


@dataclass
class Commit:
    hash: str
    subject: str
    date: str


@dataclass
class Series:
    """One of asv's benchmarks on one machine and environment, a value for each commit."""

    kernel: str
    rung: str
    """A rung's name, or `HIGHEST`."""
    n: int
    machine: str
    seconds: list[float | None]
    steps: list[int] = field(default_factory=list)
    """Positions of the commits at which the time clearly changed."""


@dataclass
class History:
    commits: list[Commit]
    """Oldest first."""
    series: list[Series]


@dataclass
class Environment:
    cpu: str
    cores: int
    threads: int
    blas: str
    system: str
    versions: dict[str, str]
    seed: int
    processes: int
    commit: str | None = None
    bytes_per_second: float | None = None
    """The measured speed of reading main memory."""
    flops_per_second: float | None = None


@dataclass
class Results:
    format: int
    created: str
    environment: Environment
    ladders: list[LadderResult] = field(default_factory=list)
    complete: bool = True
    """False if the run was interrupted."""
    matches: list[MatchResult] = field(default_factory=list)
    history: History | None = None
