"""Rows of totals and averages. A total would be fitted as one far point, and decide the line."""

import re

import numpy as np

from impls._arrays import Array
from vecladder.errors import UsageError
from vecladder.study.read_options import ReadOptions

_SUMMARY = re.compile(
    r"\b((sub)?tota(l[es]?|al|ux)|sum(me|a)?|somme|gesamt\w*|average|avg|mean|moyenne|mittelwert"
    r"|durchschnitt|promedio|итого)\b|^(all|count|median|min|max|std|合计|合計|平均)$",
    re.IGNORECASE,
)
_MOST_AT_THE_END = 8


def summary_words(columns: list[list[str]]) -> dict[int, str]:
    """The rows that call themselves a total or the like, with the word that they use."""
    words = {cell for column in columns for cell in column if cell[:1].isalpha()}
    said = {cell: found[0].lower() for cell in words if (found := _SUMMARY.search(cell.strip()))}
    rows = enumerate(zip(*columns, strict=True) if said else ())
    return {i: said[cell] for i, row in rows for cell in row if cell in said}


def confirmed_totals(values: Array, rows: Array, words: dict[int, str]) -> list[int]:
    """The rows that are called a total and do equal the sum or mean of the others, or of a group.

    A word counts only if each of its rows adds up, since "average" may be a rating.
    """
    places, doubted = np.searchsorted(rows, list(words)), set()
    of_all = _sum_and_mean(np.delete(values, places, axis=0)) if words else []
    for start, place, word in zip([0, *places + 1], places, words.values(), strict=False):
        row = values[place]
        candidates = [] if word in doubted else [*of_all, *_sum_and_mean(values[start:place])]
        # Spreadsheets save the digits that they show.
        found = np.any([np.isclose(row, each, rtol=5e-3, atol=0) for each in candidates], axis=0)
        if not (found.any() and (found | np.isnan(row)).all()):
            doubted.add(word)
    return [row for row, word in words.items() if word not in doubted]


def refuse_likely_totals(
    source: str, values: Array, rows: Array, words: dict[int, str], options: ReadOptions
) -> None:
    """Refuse a first or last row that is only called a total, or only adds up like one."""
    end, said = len(rows), list(words.values())
    while end > 1 and said.count(words.get(rows[end - 1], "")) == 1:
        end -= 1
    # An average may stand between the data and their total, and other figures after it.
    starts = range(max(3, len(rows) - _MOST_AT_THE_END), end)
    end = next((at for at in starts if _has_sum(values[at : at + 2], values[:at])), end)
    if end < len(rows) and not options.last_row:
        raise UsageError(
            f"{source}, row {rows[end]} looks like a total or an average. Add --last-row "
            f"{rows[end - 1]} to stop above it, or --last-row {rows[-1]} if it is data"
        )
    if options.skip_rows is None and len(rows) > 3 and _has_sum(values[:1], values[1:]):
        raise UsageError(
            f"{source}, row {rows[0]} is the sum of the rows below it. Add --skip-rows "
            f"{rows[0]} to start below it, or --skip-rows {rows[0] - 1} if it is data"
        )


def _sum_and_mean(group: Array) -> list[Array]:
    return [group.sum(axis=0), group.mean(axis=0)] if len(group) else []


@np.errstate(over="ignore", invalid="ignore")
def _has_sum(rows: Array, others: Array) -> bool:
    """Whether one of `rows` is the sum of `others` in half its columns, and unlike any of them."""
    if not (abs(rows) / 2 > abs(others[-_MOST_AT_THE_END:]).max(axis=0)).any():
        return False  # spares most tables the passes below
    far = abs(rows) / 2 > abs(others).max(axis=0)
    is_sum = far & np.isclose(rows, others.sum(axis=0), rtol=1e-3, atol=0)
    return bool((is_sum.mean(axis=1) >= 0.5).any())
