import gzip
import io
import tracemalloc

import numpy as np
import pytest

from vecladder.errors import UsageError
from vecladder.study import read

IMAGES = np.arange(24).reshape(2, 3, 4)
IDX = b"\0\0\x08\x03\0\0\0\x02\0\0\0\x03\0\0\0\x04" + bytes(range(24))


def npy(values):
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


@pytest.fixture
def table(tmp_path):
    def saved(content):
        (tmp_path / "data").write_bytes(content)
        return read.read_tables([tmp_path / "data"])[0]

    return saved


@pytest.mark.parametrize(
    "content",
    [
        IDX,
        gzip.compress(IDX, mtime=0),
        b"\0\0\x0d" + IDX[3:16] + IMAGES.astype(">f4").tobytes(),
        npy(IMAGES),
        npy(np.asfortranarray(IMAGES)),
        npy(IMAGES[..., None]),
        npy(IMAGES[:, None]),
    ],
    ids=["idx", "gzip", "floats", "npy", "by column", "channel last", "channel first"],
)
def test_images_become_rows(table, content):
    images = table(content)
    assert images.image_shape == (3, 4)
    assert (images.numbers(images.columns) == IMAGES.reshape(2, 12)).all()


FAULTS = {
    "cut idx": (IDX[:-1], "promises 40 bytes, and it has 39"),
    "idx with a tail": (IDX + b"\0", "promises 40 bytes, and it has 41"),
    "cut gzip": (gzip.compress(IDX)[:-9], "damaged gzip"),
    "cut npy": (npy(IMAGES)[:-8], "cannot read .* as a plain .npy"),
    "two arrays": (npy(IMAGES) + npy(IMAGES), "goes on after its first array"),
    "pickle": (npy(np.array([{}])), "cannot read .* as a plain .npy"),
    "colour": (npy(np.zeros((2, 4, 4, 3))), r"shape \(2, 4, 4, 3\)"),
    "no rows": (npy(np.zeros((0, 4))), r"shape \(0, 4\)"),
    "complex": (npy(np.ones((2, 2), complex)), "complex128, not real numbers"),
    "nan": (npy([[0, 1], [1, np.nan]]), "row 2, column 2: nan"),
    "utf-16": ("1,2\n3,4".encode("utf-16"), "--encoding utf-16"),
}


@pytest.mark.parametrize(("content", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named(table, content, message):
    with pytest.raises(UsageError, match=message):
        table(content).numbers([0, 1])


def test_a_file_that_cannot_be_opened_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"cannot read .*absent"):
        read.read_tables([tmp_path / "absent"])
    with pytest.raises(UsageError, match="cannot read"):
        read.read_tables([tmp_path])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit_counts_unpacked_bytes(table, monkeypatch, pack):
    monkeypatch.setattr(read, "LARGEST_FILE", 1000)
    with pytest.raises(UsageError, match="holds over 1 kB"):
        table(pack(b"0,1\n" * 251))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_small_file_takes_little_memory(table, pack):
    tracemalloc.start()
    try:
        table(pack(npy(IMAGES)))
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()
