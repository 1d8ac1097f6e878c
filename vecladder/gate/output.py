"""The gate's outcome as text."""

import textwrap

from vecladder.gate.findings import PASS, STATUS, GateResult, Row
from vecladder.units import duration, memory, three_digits, times

_WORDS = ("PASS", "REGRESSION", "BROKEN")
HEADINGS = ("rung", "n", "base", "now", "now ÷ base (95%)", "")
_NAMES_IN_A_LINE = 5


def as_text(outcome: GateResult) -> str:
    lines = [HEADINGS, *map(cells, shown(outcome))]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    table = "\n".join(
        "  ".join(map(format, line, map("{}{}".format, "<>>><<", widths))).rstrip()
        for line in lines
    )
    explained = [f"{name}:\n{textwrap.indent(text, '  ')}" for name, text in details(outcome)]
    parts = [
        table if outcome.rows else "",
        *explained,
        "\n".join(notes(outcome)),
        last_line(outcome),
    ]
    return "\n\n".join(filter(None, parts))


def last_line(outcome: GateResult) -> str:
    status = outcome.status
    names = list(
        dict.fromkeys(
            f"{row.name} ({row.finding})" for row in outcome.rows if row.finding in STATUS
        )
    )
    if status == PASS:
        count = len({row.name for row in outcome.rows if row.ratio})
        said = f"none of {count} rungs is slower, hungrier, changed or gone"
        if unclear := {row.name for row in outcome.rows if row.finding == "unclear"}:
            said += f"; for {len(unclear)}, the times are too close to the limit to tell"
    elif outcome.problem or not names:
        said = outcome.problem or "the base can run none of these rungs, so nothing was compared"
    else:
        said = _listed(names)
    return f"{_WORDS[status]}: {said}"


def notes(outcome: GateResult) -> list[str]:
    found = [*outcome.notes]
    if sizes := [f"{name} from n={n:,}" for name, n in outcome.left_out.items()]:
        found.append(f"left out as slow or large, without --every-size: {_listed(sizes)}")
    return [f"Note: {note}" for note in found]


def _listed(names: list[str]) -> str:
    more = len(names) - _NAMES_IN_A_LINE
    return ", ".join(names[:_NAMES_IN_A_LINE]) + (f" and {more} more" if more > 0 else "")


def shown(outcome: GateResult) -> list[Row]:
    """Every finding, and each rung's time at its largest size."""
    largest = {row.name: row for row in outcome.rows if row.ratio}
    return [row for row in outcome.rows if row.finding or row is largest.get(row.name)]


def details(outcome: GateResult) -> list[tuple[str, str]]:
    return [(row.name, row.detail) for row in outcome.rows if row.detail]


def cells(row: Row) -> tuple[str, ...]:
    unit = memory if row.finding == "more memory" else duration
    figures = ("" if value is None else unit(value) for value in (row.before, row.after))
    ratio = times(row.after / row.before) if row.before and row.after else ""
    if row.ratio and row.ratio.low and row.ratio.high:
        ratio += f" ({three_digits(row.ratio.low)} to {three_digits(row.ratio.high)})"
    return (row.name, f"{row.n:,}" if row.n else "", *figures, ratio, row.finding)
