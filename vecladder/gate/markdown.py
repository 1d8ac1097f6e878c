"""The gate's result for a pull request."""

from collections.abc import Iterator
from pathlib import Path

from vecladder.errors import UsageError
from vecladder.gate.findings import GateResult, Row
from vecladder.gate.output import HEADINGS, cells, details, last_line, notes, shown_rows
from vecladder.report.markdown import code_block, escaped, table_blocks
from vecladder.report.tables import PrintedTable

_MARKER = "<!-- vecladder gate -->"


def refuse_other_file(file: Path) -> None:
    if file.is_dir():
        raise UsageError(f"--markdown takes a file, and {file} is a folder")
    content = file.read_bytes() if file.is_file() else b""
    if content and not content.startswith(_MARKER.encode()):
        raise UsageError(f"{file} was not written by the gate: choose another file")


def as_markdown(result: GateResult) -> str:
    word, _, rest = last_line(result).partition(": ")
    found = [row for row in shown_rows(result) if row.finding]
    others = [row for row in shown_rows(result) if not row.finding]
    parts = [f"{_MARKER}\n### vecladder gate: {word}", escaped(rest), *_table(found)]
    for name, text in details(result):
        parts += [f"{escaped(name)}:", code_block(text)]
    if others:
        parts += ["<details><summary>Within the limit</summary>", *_table(others), "</details>"]
    parts += [f"Base: {escaped(result.base)}", *map(escaped, notes(result))]
    return "\n\n".join(filter(None, parts)) + "\n"


def _table(rows: list[Row]) -> Iterator[str]:
    return table_blocks(PrintedTable(HEADINGS, [cells(row) for row in rows]))
