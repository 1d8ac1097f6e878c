"""Tables as text, made once and then set by the terminal, the page, Markdown or a notebook."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from vecladder.report import facts, ranking
from vecladder.report.verdicts import rung_label, rung_verdict
from vecladder.results.model import Estimate, LadderResult, Point, RungResult
from vecladder.units import duration, memory, three_digits, times

_LONGEST_WHOLE_WORD = 20


@dataclass(frozen=True)
class PrintedTable:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    """The first cell of a row names it."""
    caption: str = ""
    words: Sequence[str] = ()
    """The columns after the first that hold words, not numbers, and so are set to the left."""

    def holds_numbers(self, column: int) -> bool:
        return column > 0 and self.header[column] not in self.words

    def least_widths(self) -> list[int]:
        """The letters that each column needs for no number, and no usual word, to be broken."""
        widths = []
        for column, (heading, *cells) in enumerate(zip(self.header, *self.rows, strict=True)):
            words = [word for text in (heading, *cells) for word in text.split()]
            whole = [min(len(word), _LONGEST_WHOLE_WORD) for word in words]
            whole += map(len, cells if self.holds_numbers(column) else ())
            widths.append(max(whole, default=0))
        return widths


def table_of(
    records: Iterable[dict[str, str]], caption: str = "", words: Sequence[str] = ()
) -> PrintedTable:
    """A row for each record, without the columns that are empty throughout."""
    rows = list(records)
    names = dict.fromkeys(name for row in rows for name in row)
    header = [name for name in names if any(row.get(name) for row in rows)]
    return PrintedTable(
        header, [[row.get(name, "") for name in header] for row in rows], caption, words
    )


def every_measurement(ladder: LadderResult, in_full: bool = False) -> PrintedTable:
    """Every rung at every size."""
    rungs = ranking.timed(ladder)
    records = [
        _measured(ladder, rung, point) | (_details(rung, point) if in_full else {})
        for n in ranking.timed_sizes(rungs)
        for rung in rungs
        if (point := rung.at(n))
    ]
    return table_of(records, words=("rung", "remarks"))


def one_row_a_rung(ladder: LadderResult) -> PrintedTable:
    """Each rung's verdict, and its figures at the size where most were compared."""
    size, records = ranking.compared_size(ladder) or 0, []
    for rung in ladder.rungs:
        record = {"rung": rung_label(rung), "verdict": rung_verdict(ladder, rung).text}
        if rung.verdict == "agree" and rung.points:
            record |= _measured(ladder, rung, rung.at(size) or rung.points[-1])
            if not rung.at(size):  # the reference's time at this size is not in the table
                record |= speedup_cells(None)
        records.append(record)
    return table_of(records, words=("verdict", "remarks"))


def speedup_cells(speedup: Estimate | None) -> dict[str, str]:
    return {
        "speed-up": times(speedup.value) if speedup else "",
        "95% interval": facts.interval(speedup, three_digits) if speedup else "",
    }


def _measured(ladder: LadderResult, rung: RungResult, point: Point) -> dict[str, str]:
    return {
        "n": "" if ladder.single_input else f"{point.n:,}",
        "rung": rung_label(rung),
        "time": duration(point.seconds.value),
        **speedup_cells(ranking.over_reference(ladder, point)),
        "preparing": duration(point.prepare_seconds) if point.prepare_seconds else "",
        "memory": "" if point.peak_bytes is None else memory(point.peak_bytes),
        "remarks": ", ".join(facts.remarks(ladder, point)),
    }


def _details(rung: RungResult, point: Point) -> dict[str, str]:
    checked = point.error is not None and point.checked_against != rung.name
    share = facts.limit_share(point)
    return {
        "95% interval of the time": facts.interval(point.seconds, duration),
        "error": facts.error_text(point.error) if checked else "",
        "calls to repay compiling": f"{point.calls_to_repay:,}" if point.calls_to_repay else "",
        **({f"share {share.detail}": share.value} if share else {}),
    }
