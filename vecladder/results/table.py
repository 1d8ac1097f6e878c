"""Results as flat rows: one for each ladder, combination of parameters, rung and size."""

import csv
import io
from typing import Any

from vecladder.results.model import Estimate, LadderResult, Point, Results, RungResult, params_label

COLUMNS = (
    *("ladder", "rung", "n", "verdict", "seconds", "seconds_low", "seconds_high"),
    *("speedup", "speedup_low", "speedup_high", "comparison", "unstable", "checked_against"),
    *("first_call_seconds", "first_call", "peak_bytes", "error"),
    *("limit_share", "limit", "calls_to_repay", "note"),
    *("tolerance", "differs_on", "varied", "params", "threads", "hand_tuned", "prepare_seconds"),
)


def rows(results: Results) -> list[dict[str, Any]]:
    return [
        _row(ladder, rung, n, results.environment.threads)
        for ladder in results.ladders
        for rung in ladder.rungs
        for n in ladder.sizes
    ]


def to_csv(results: Results) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS)
    writer.writeheader()
    writer.writerows({key: _inert(cell) for key, cell in row.items()} for row in rows(results))
    return text.getvalue()


def _row(ladder: LadderResult, rung: RungResult, n: int, threads: int) -> dict[str, Any]:
    row = {
        "ladder": ladder.name,
        "rung": rung.name,
        "verdict": rung.qualified_verdict,
        "first_call_seconds": rung.first_call_seconds,
        "first_call": rung.first_call,
        "tolerance": str(ladder.tolerance),
        "differs_on": " ".join(difference.kind for difference in rung.differs_on),
        "varied": " ".join(ladder.varied),
        "params": params_label({k: v for k, v in ladder.params.items() if k != "threads"}),
        "threads": ladder.params.get("threads", threads),
        "hand_tuned": rung.hand_tuned,
    }
    if point := rung.at(n):
        row |= _measured(point)
    elif rung.failure:
        row["note"] = rung.failure.summary
    else:
        row["note"] = ladder.skipped_sizes.get(n) or rung.stopped or "not measured"
    row["n"] = None if ladder.single_input else n
    return {column: row.get(column) for column in COLUMNS}


def _measured(point: Point) -> dict[str, Any]:
    cells = dict(vars(point))
    for name, estimate in vars(point).items():
        if isinstance(estimate, Estimate):
            cells |= {name: estimate.value, f"{name}_low": estimate.low}
            cells[f"{name}_high"] = estimate.high
    return cells


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell
