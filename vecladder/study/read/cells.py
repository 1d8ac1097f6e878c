"""Text to cells, and cells to numbers. pandas does both."""

import io
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from impls._arrays import Array, Floats, floats
from vecladder.errors import UsageError

END = "\x1e"
"""An extra cell that closes each row, since pandas pads a short row without a trace."""

_BLOCK_CELLS = 400_000
_GROUPED = r"[-+]?[1-9]\d{0,2}(?:[,'’ ]\d{3})+(?:\.\d+)?"
_TRUTH = {"true": "1", "false": "0", "yes": "1", "no": "0"}


def split(source: str, text: str, separator: str, widest: int, rows: int | None) -> Iterator[Array]:
    """Blocks of rows, blank ones included. `text` ends with a line break."""
    try:
        for block in pd.read_csv(
            io.BytesIO(text.encode().replace(b"\n", f"{separator}{END}\n".encode())),
            sep=r"\s+" if separator == " " else separator,
            names=range(widest + 1),
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
            nrows=rows,
            chunksize=_BLOCK_CELLS // widest + 1,
            low_memory=False,
        ):
            yield block.to_numpy()
    except pd.errors.ParserError as error:
        fault = f": {error}"
        if at := re.search(r"fields in line (\d+)", fault):
            fault = f", row {at[1]} has too many cells"
        elif at := re.search(r"starting at row (\d+)", fault):
            fault = f", row {int(at[1]) + 1}: a quotation mark is never closed"
        raise UsageError(source + fault) from None


def cells_of(row: Array) -> list[str]:
    cells = row.tolist()
    end = cells.index(END) if END in cells else None
    return [(re.sub(f".{END}", "", cell) if END in cell else cell).strip() for cell in cells[:end]]


def numbers_in(cells: Array, decimal: str | None) -> Floats:
    """NaN for a cell that is no number or, with no decimal mark given, two different ones.

    `thousands=` of `read_csv` will not do: it reads 1,5 as 15.
    """
    if not decimal:
        point = numbers_in(cells, "point")
        comma = numbers_in(cells, "comma") if re.search("[.,]", "".join(cells.flat)) else point
        return np.where((point < comma) | (point > comma), np.nan, np.fmin(point, comma))
    codes, distinct = pd.factorize(cells.ravel())
    texts = pd.Series(distinct, dtype=object)
    if decimal == "comma":
        texts = texts.str.translate(str.maketrans(",.", ".,"))
    values = pd.to_numeric(texts, errors="coerce").astype(float)
    if len(rest := texts[values.isna()]):
        rest = rest.str.normalize("NFKC").str.strip().str.lower().str.replace("−", "-")
        if currency := re.search("[$€£¥]", "".join(rest)):  # a second currency stays a fault
            rest = rest.str.replace(currency[0], "").str.strip()
        rest = rest.mask(rest.str.fullmatch(_GROUPED), rest.str.replace("[,'’ ]", "", regex=True))
        values[rest.index] = pd.to_numeric(rest.replace(_TRUTH), errors="coerce").astype(float)
    return floats(values.to_numpy())[codes].reshape(cells.shape)
