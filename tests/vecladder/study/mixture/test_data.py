import numpy as np
import pytest

from vecladder.errors import UsageError
from vecladder.study.mixture.data import load

GREY = np.random.default_rng(0).integers(0, 256, size=(20, 8, 8), dtype=np.uint8)
ROWS = "1,0\n0,1\n1,1\n"


@pytest.fixture
def files(tmp_path):
    def saved(*contents):
        paths = [tmp_path / f"{at}.npy" for at in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_text(content, "utf-8") if isinstance(content, str) else np.save(
                path, content
            )
        return paths

    return saved


def as_csv(values):
    return "\n".join(",".join(map(str, row)) for row in values)


def labels_of(sample):
    return [sample.labels.names[code] for code in sample.labels.codes]


def test_the_default_is_the_digits_two_three_and_four():
    sample = load()
    assert (sample.X.shape, sample.labels.names) == ((1500, 784), ["2", "3", "4"])
    assert load(digits="7, 1").labels.names == ["1", "7"]


@pytest.mark.parametrize(
    "content",
    [
        GREY,
        GREY / 255,
        GREY / 127.5 - 1,
        GREY > 127,
        GREY.reshape(20, 64),
        as_csv(GREY.reshape(20, 64)),
    ],
    ids=["bytes", "0 to 1", "-1 to 1", "bool", "flat", "table"],
)
def test_grey_images_are_cut_at_the_middle_of_their_range(files, content):
    sample = load(files(content))
    assert sample.image_shape == (8, 8)
    assert (sample.X.reshape(GREY.shape) == (GREY > 127)).all()


def test_a_square_number_of_columns_is_an_image_unless_their_names_say_otherwise(files):
    rows = as_csv((GREY > 127).reshape(20, 64).astype(int))
    pixels, questions = [f"pixel{at}" for at in range(64)], [*map(chr, range(0x410, 0x450))]
    assert load(files(as_csv([pixels]) + "\n" + rows)).image_shape == (8, 8)
    assert load(files(as_csv([questions]) + "\n" + rows)).image_shape is None


def test_a_threshold_makes_any_table_binary(files):
    assert load(files("1,2\n2,1\n"), threshold=1).X.tolist() == [[0, 1], [1, 0]]


def test_truth_values_are_zero_and_one(files):
    assert load(files("a,b\nTrue,no\nFALSE,Yes\n")).X.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("10\n2.0\n2\n", ["10", "2", "2"]),
        (np.array([10.0, 2, 2]), ["10", "2", "2"]),
        (np.array(["dog", "cat", "cat"]), ["dog", "cat", "cat"]),
        (np.array([b"dog", b"cat", b"cat"]), ["dog", "cat", "cat"]),
        (np.array(["thé", "café", "cafe\N{COMBINING ACUTE ACCENT}"]), ["thé", "café", "café"]),
        ("dog\ncat\ndog\n", ["dog", "cat", "dog"]),
        ("animal\ndog\ncat\ncat\n", ["dog", "cat", "cat"]),
    ],
)
def test_labels_come_from_a_second_file(files, content, expected):
    sample = load(files(ROWS, content))
    assert labels_of(sample) == expected
    assert sample.labels.names == [expected[1], expected[0]]  # 2 before 10, cat before dog


def test_labels_in_a_column_are_not_clustered(files):
    text = "id,a,kind,b\n7,1,x,0\n8,0,y,1\n9,1,z,1\n"
    sample = load(files(text), label_column="kind", ignore=["id"], digits="x,z")
    assert (sample.X.tolist(), labels_of(sample)) == ([[1, 0], [1, 1]], ["x", "z"])
    assert load(files("a,Label\n1,0\n0,1\n")).column_names == ["a"]


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        (["a,b\n0,1\n\n1,2\n"], {}, r"row 4, column 2 \(b\): 2 is not 0 or 1"),
        ([np.diag([1, 1, 0.5])], {}, "row 3, column 3: 0.5 is not 0 or 1"),
        ([as_csv(np.insert(GREY.reshape(20, 64), 0, 3, axis=1))], {}, "one more than a square"),
        ([GREY], {"threshold": 300}, "no value .* above the threshold of 300"),
        ([ROWS, "1\n2\n"], {}, "has 3 rows of data but .* has 2"),
        ([ROWS, ROWS], {}, "should hold one column, the labels"),
        (["a,label\n0,x\n1,\n"], {}, r"row 3, column 2 \(label\): the value is missing"),
        ([ROWS], {"digits": "1"}, "--digits needs labels"),
        ([ROWS], {"ignore": ["1", "2"]}, "no column .* is left"),
        ([np.eye(101), np.arange(101)], {}, "101 different labels"),
        ([], {"digits": "2,12"}, "no row has the label '12'"),
        ([], {"threshold": 3}, "only to --data"),
    ],
)
def test_data_that_cannot_be_clustered_is_refused(files, contents, options, message):
    with pytest.raises(UsageError, match=message):
        load(files(*contents), **options)
