"""Binary files: NumPy's .npy, and IDX, the format of MNIST."""

import io
import math
from collections.abc import Sequence
from pathlib import Path
from tokenize import TokenError

import numpy as np

from impls._arrays import Array
from vecladder.errors import UsageError
from vecladder.study.read.table import Table, decoded

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


class ArrayTable(Table):
    """An array as a table: N values, N×D rows, or N×H×W images with a column for each pixel."""

    def __init__(
        self, source: str, values: Array, names: Sequence[str] = (), encoding: str = "utf-8"
    ) -> None:
        shape = values.shape
        if values.ndim == 4 and 1 in (shape[1], shape[3]):  # one channel, first or last
            values = values.squeeze(3 if shape[3] == 1 else 1)
        if not 1 <= values.ndim <= 3 or not values.size:
            raise UsageError(
                f"{source} holds an array of shape {shape}, where N values, N×D rows or N×H×W "
                "grey images are needed, and at least one"
            )
        self._values = values.reshape(len(values), -1)
        super().__init__(source, list(names) or [""] * self._values.shape[1])
        self.row_numbers, self._encoding = range(1, len(values) + 1), encoding
        self.image_shape = values.shape[1:] if values.ndim == 3 else None

    def _numbers(self, columns: Sequence[int]) -> Array:
        values = self._values
        if values.dtype.kind not in "biuf":
            raise UsageError(f"{self.source} holds {values.dtype}, not real numbers")
        if list(columns) != self.columns:
            values = values.take(columns, axis=1)
        if not (finite := np.isfinite(values)).all():
            row, at = divmod(int(finite.argmin()), len(columns))
            raise UsageError(
                f"{self.cell(row + 1, columns[at])}: {values[row, at]} is not a finite number"
            )
        return values

    def texts(self, column: int) -> list[str]:
        kind = self._values.dtype.kind
        values = self._values[:, column] if kind in "SU" else self._numbers([column])[:, 0]
        if kind == "S":
            return [decoded(value, self.source, self._encoding) for value in values.tolist()]
        return [str(value) for value in values.tolist()]


def from_npy(content: bytes, path: Path) -> Array:
    file = io.BytesIO(content)
    try:
        values = np.load(file, allow_pickle=False)
    except (ValueError, EOFError, MemoryError, TokenError) as error:
        raise UsageError(f"cannot read {path} as a plain .npy array: {error}") from None
    if file.read(1):
        raise UsageError(
            f"{path} goes on after its first array, of shape {values.shape}: save each array to "
            "a file of its own"
        )
    return values


def is_idx(content: bytes) -> bool:
    """IDX starts with two zero bytes, the type, and the number of dimensions."""
    return len(content) >= 4 and content[:2] == b"\0\0" and content[2] in _IDX_TYPES


def from_idx(content: bytes, path: Path) -> Array:
    dtype, start = np.dtype(_IDX_TYPES[content[2]]), 4 + 4 * content[3]
    shape = [int.from_bytes(content[at : at + 4], "big") for at in range(4, start, 4)]
    promised = start + math.prod(shape) * dtype.itemsize
    if len(content) != promised:
        raise UsageError(
            f"{path} is a damaged IDX file: its header promises {promised:,} bytes, and it has "
            f"{len(content):,}"
        )
    return np.frombuffer(content, dtype, offset=start).reshape(shape)
