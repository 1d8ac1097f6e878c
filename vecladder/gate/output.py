"""The gate's result as text."""

import textwrap

from vecladder.gate.findings import PASS, STATUS, GateResult, Row
from vecladder.units import duration, memory, three_digits, times

_WORDS = ("PASS", "REGRESSION", "BROKEN", "INCONCLUSIVE")
HEADINGS = ("rung", "n", "base", "now", "now ÷ base (95%)", "")
_NAMES_IN_A_LINE = 5
_REMARKS = {"unclear": "may be just over the limit", "remembers": "not timed"}


def as_text(result: GateResult) -> str:
    lines = [HEADINGS, *map(cells, shown_rows(result))]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    formats = [f"{side}{width}" for side, width in zip("<>>><<", widths, strict=True)]
    table = "\n".join("  ".join(map(format, line, formats)).rstrip() for line in lines)
    explained = [f"{name}:\n{textwrap.indent(text, '  ')}" for name, text in details(result)]
    parts = [
        table if result.rows else "",
        *explained,
        "\n".join(notes(result)),
        last_line(result),
    ]
    return "\n\n".join(filter(None, parts))


def last_line(result: GateResult) -> str:
    status = result.status
    names = list(
        dict.fromkeys(f"{row.name} ({row.finding})" for row in result.rows if row.finding in STATUS)
    )
    if status == PASS:
        summary = f"no regression in {len(result.compared)} rung(s)"
        for finding, remark in _REMARKS.items():
            if rungs := {row.name for row in result.rows if row.finding == finding}:
                summary += f"; {len(rungs)} {remark}"
    elif result.problem or not names:
        summary = result.problem or "the base can run none of these rungs, so nothing was compared"
    else:
        summary = _listed(names)
    return f"{_WORDS[status]}: {summary}"


def notes(result: GateResult) -> list[str]:
    found = [*result.notes]
    if sizes := [f"{name} from n={n:,}" for name, n in result.left_out.items()]:
        found.append(f"left out as slow or large, without --every-size: {_listed(sizes)}")
    if any(row.finding == "too noisy" for row in result.rows):
        found.append(
            "for noisy times, try a quieter machine, --threads 1 or a wider --max-slowdown"
        )
    return [f"Note: {note}" for note in found]


def _listed(names: list[str]) -> str:
    more = len(names) - _NAMES_IN_A_LINE
    return ", ".join(names[:_NAMES_IN_A_LINE]) + (f" and {more} more" if more > 0 else "")


def shown_rows(result: GateResult) -> list[Row]:
    """Every finding, and each rung's time at its largest size."""
    largest = {row.name: row for row in result.rows if row.ratio}
    return [row for row in result.rows if row.finding or row is largest.get(row.name)]


def details(result: GateResult) -> list[tuple[str, str]]:
    return [(row.name, row.detail) for row in result.rows if row.detail]


def cells(row: Row) -> tuple[str, ...]:
    unit = memory if row.finding == "more memory" else duration
    figures = ("" if value is None else unit(value) for value in (row.before, row.after))
    ratio = times(row.after / row.before) if row.before and row.after else ""
    if row.ratio and row.ratio.low and row.ratio.high:
        ratio += f" ({three_digits(row.ratio.low)} to {three_digits(row.ratio.high)})"
    return (row.name, f"{row.n:,}" if row.n else "", *figures, ratio, row.finding)
