"""Users' data files. The content says which kind a file is, whatever its name."""

import gzip
import io
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from vecladder.errors import UsageError
from vecladder.study.read.arrays import ArrayTable, from_idx, from_npy, is_idx
from vecladder.study.read.table import Table, decoded
from vecladder.study.read.text import TextTable
from vecladder.study.read_options import ReadOptions
from vecladder.units import memory

LARGEST_FILE = 2_000_000_000


def read_tables(paths: Sequence[Path], **options: Any) -> list[Table]:
    """The one or two files of `--data`. Each of `ReadOptions` is given for both, or for each."""
    if len(paths) > 2:
        raise UsageError(f"--data takes one file or two, not {len(paths)}")
    return [read_table(path, ReadOptions.of_file(at, options)) for at, path in enumerate(paths)]


def read_table(path: Path, options: ReadOptions) -> Table:
    content, source = _content(path), click.format_filename(path)
    if content.startswith(b"\x93NUMPY"):
        return ArrayTable(source, from_npy(content, path), encoding=options.encoding)
    if is_idx(content):
        return ArrayTable(source, from_idx(content, path))
    text = decoded(content, source, options.encoding)
    del content
    if "\0" in text[:2]:
        raise UsageError(
            f"{source} is not IDX, .npy or a table: for UTF-16, add --encoding utf-16-le"
        )
    return TextTable(source, text, options)


def _content(path: Path) -> bytes:
    too_large = UsageError(f"{path} holds over {memory(LARGEST_FILE)}, the most that a study reads")
    content = io.BytesIO()
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise too_large
        with path.open("rb") as file:
            gzipped = file.peek(2).startswith(b"\x1f\x8b")
            stream = gzip.GzipFile(fileobj=file) if gzipped else file
            # One read of the limit would reserve that much memory, however small the file.
            while content.tell() <= LARGEST_FILE and (piece := stream.read(1 << 20)):
                content.write(piece)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UsageError(f"{path} is a damaged gzip file: {error}") from None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if content.tell() > LARGEST_FILE:
        raise too_large
    return content.getvalue()
