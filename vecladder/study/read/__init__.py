"""Users' data files. The content says which kind a file is, whatever its name."""

import gzip
import zlib
from collections.abc import Sequence
from pathlib import Path

import click

from vecladder.errors import UsageError
from vecladder.study.read.arrays import ArrayTable, from_idx, from_npy, is_idx
from vecladder.study.read.table import Table
from vecladder.study.read.text import TextTable
from vecladder.units import memory

LARGEST_FILE = 2_000_000_000


def read_tables(paths: Sequence[Path], decimal: str | None, skip_rows: int | None) -> list[Table]:
    """The one or two files of `--data`."""
    if len(paths) > 2:
        raise UsageError(f"--data takes one file or two, not {len(paths)}")
    return [read_table(path, decimal, skip_rows) for path in paths]


def read_table(path: Path, decimal: str | None = None, skip_rows: int | None = None) -> Table:
    content, source = _content(path), click.format_filename(path)
    if content.startswith(b"\x93NUMPY"):
        return ArrayTable(source, from_npy(content, path))
    if is_idx(content):
        return ArrayTable(source, from_idx(content, path))
    if b"\0" in content:
        raise UsageError(
            f"{path} is not IDX, .npy or UTF-8 text. If it is a workbook or UTF-16 text, save it "
            "as CSV in UTF-8; if it is an archive, unpack it"
        )
    return TextTable(source, content, decimal, skip_rows)


def _content(path: Path) -> bytes:
    too_large = UsageError(f"{path} holds over {memory(LARGEST_FILE)}, the most that a study reads")
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise too_large
        with path.open("rb") as file:
            gzipped = file.peek(2).startswith(b"\x1f\x8b")
            content = (gzip.open(file) if gzipped else file).read(LARGEST_FILE + 1)  # noqa: SIM115
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UsageError(f"{path} is a damaged gzip file: {error}") from None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > LARGEST_FILE:
        raise too_large
    return content
