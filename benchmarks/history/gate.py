"""`make regress`: is any rung in the working tree slower, hungrier or gone since a base commit?

Exit status: 0 pass, 1 regression, 2 broken (the comparison could not be made).
"""

import argparse
import math
import sys
import tempfile
import traceback
from dataclasses import dataclass, replace
from pathlib import Path

from asv.commands.continuous import Continuous
from asv.results import iter_results

from benchmarks.history.revisions import kernels_at, resolve, snapshot
from benchmarks.history.session import choose_kernels, memory_name, run_asv, time_name
from vecladder.errors import UsageError, one_line
from vecladder.units import duration, memory, times

PASS, REGRESSION, BROKEN = range(3)

FACTOR = 1.2
# Interleaved rounds of each `asv continuous`. After the first, only the suspects are run.
ROUNDS = (2, 3, 3)
_NEGLIGIBLE_BYTES = 64_000


@dataclass(frozen=True)
class Row:
    """One benchmark on both sides. As in asv, NaN stands for n/a and None for a failure."""

    kernel: str
    rung: str
    is_time: bool
    before: float | None = math.nan
    after: float | None = math.nan
    confirmed: bool = True
    """False once a suspect has been cleared."""

    @property
    def name(self) -> str:
        return (time_name if self.is_time else memory_name)(self.kernel, self.rung)

    @property
    def finding(self) -> str:
        if self.after is None:
            return "fails"
        if math.isnan(self.after):
            return "vanished"
        if self.before is None:
            return "fails on the base"
        if math.isnan(self.before):
            return "new"
        if not self.is_time and abs(self.after - self.before) < _NEGLIGIBLE_BYTES:
            return ""
        if self.after > FACTOR * self.before:
            return "slower" if self.is_time else "more memory"
        if not self.confirmed:
            return "noise: not confirmed"
        if self.before > FACTOR * self.after:
            return "faster" if self.is_time else "less memory"
        return ""


def compare(base: str, wanted: list[str], threads: int) -> list[Row]:
    head = snapshot()
    old, new = kernels_at(base), kernels_at(head)
    rows, gone = [], []
    for kernel in choose_kernels(wanted, {*old, *new}):
        had, has = (side[kernel].rungs if kernel in side else () for side in (old, new))
        rows += [Row(kernel, rung, is_time) for rung in has for is_time in (True, False)]
        # asv takes its benchmarks from the working tree, so it would never miss these.
        gone += [Row(kernel, rung, True) for rung in had if rung not in has]

    rows = measure(rows, base, head, ROUNDS[0], threads) if rows else []
    for rounds in ROUNDS[1:]:
        if suspects := [row for row in rows if row.finding in ("slower", "more memory")]:
            print(f"\nMeasuring again, to confirm: {_names(suspects)}")
            again = {row.name: row for row in measure(suspects, base, head, rounds, threads)}
            rows = [
                replace(again[row.name], confirmed=False) if row.name in again else row
                for row in rows
            ]
    return rows + gone


def measure(rows: list[Row], base: str, head: str, rounds: int, threads: int) -> list[Row]:
    """Each side's figure is its fastest call: other work on the machine only ever adds time."""
    figures: dict[tuple[str, str], float | None] = {}
    with tempfile.TemporaryDirectory() as scratch:  # an earlier run must not answer for this one
        run_asv(
            Continuous,
            Path(scratch),
            [row.name for row in rows],
            threads=threads,
            base=base,
            branch=head,
            factor=FACTOR,
            attribute={"rounds": rounds},
            interleave_rounds=True,
            record_samples=True,
            show_stderr=True,
        )
        for results in iter_results(scratch):
            for name in results.get_all_result_keys():
                (value,) = results.get_result_value(name, [])
                (samples,) = results.get_result_samples(name, [])
                figures[results.commit_hash, name] = min(samples) if samples else value
    return [
        replace(row, before=figures.get((base, row.name)), after=figures.get((head, row.name)))
        for row in rows
    ]


def verdict(rows: list[Row]) -> tuple[int, str]:
    """The exit status and the last line."""
    if failing := [row for row in rows if row.finding.startswith("fails")]:
        return BROKEN, f"BROKEN: {_names(failing)}"
    if worse := [row for row in rows if row.finding in ("slower", "more memory", "vanished")]:
        return REGRESSION, f"REGRESSION: {_names(worse)}"
    if not (compared := sum(row.is_time and row.finding != "new" for row in rows)):
        return BROKEN, "BROKEN: the base has none of these rungs, so nothing was compared"
    return PASS, f"PASS: none of {compared} rungs takes over {times(FACTOR)} its time or memory"


def table(rows: list[Row]) -> str:
    """The rows with a finding; for a single kernel, all its times too."""
    single = len({row.kernel for row in rows}) == 1
    lines: list[tuple[str, ...]] = [("rung", "base", "now", "ratio", "")]
    for row in rows:
        if row.finding in ("new", "fails", "fails on the base") and not row.is_time:
            continue  # the rung's time says the same
        if row.finding or (single and row.is_time):
            ratio = row.after / row.before if row.before and row.after else math.nan
            figures = (_figure(row, value) for value in (row.before, row.after))
            shown = "" if math.isnan(ratio) else times(ratio)
            lines.append((f"{row.kernel}.{row.rung}", *figures, shown, row.finding))
    width = max(len(line[0]) for line in lines)
    return "\n".join("{:{w}} {:>9} {:>9} {:>7}  {}".format(*line, w=width) for line in lines)


def _figure(row: Row, value: float | None) -> str:
    if value is None:
        return "failed"
    return "n/a" if math.isnan(value) else (duration if row.is_time else memory)(value)


def _names(rows: list[Row]) -> str:
    names = list(dict.fromkeys(f"{row.kernel}.{row.rung} ({row.finding})" for row in rows))
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.history.gate", description=__doc__)
    parser.add_argument("base", help="the commit to compare with")
    parser.add_argument("kernels", nargs="*", help="default: all")
    # With two, a rung's time halves or doubles as other work frees or takes a core.
    parser.add_argument("--threads", type=int, default=1, help="more need a quiet machine")
    options = parser.parse_args(arguments)
    if options.threads < 1:
        parser.error("--threads must be at least 1")
    try:
        rows = compare(resolve(options.base), options.kernels, options.threads)
    except Exception as error:  # Python's own status for it, 1, would read as a regression
        if not isinstance(error, UsageError):
            traceback.print_exc()
        print(f"BROKEN: {one_line(error).removeprefix('UsageError: ')}")
        return BROKEN
    status, last_line = verdict(rows)
    print(f"\n{table(rows)}\n\n{last_line}")
    return status


if __name__ == "__main__":
    sys.exit(main())
