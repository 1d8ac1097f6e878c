import numpy as np
import pytest

from vecladder.errors import UsageError
from vecladder.study.regression.data import load


@pytest.fixture
def files(tmp_path):
    def saved(*texts):
        paths = [tmp_path / f"{at}.txt" for at in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        return paths

    return saved


def test_the_first_column_is_drawn_against_the_last_unless_options_choose(files):
    data = files("town,a,b,c,remark\nEly,1,2,3,fine\nRye,4,6,8,\n")
    assert load(data).xy.tolist() == [[1, 3], [4, 8]]
    chosen = load(data, x="c", y="3")
    assert (chosen.x_name, chosen.y_name, chosen.xy.tolist()) == ("c", "b", [[3, 2], [8, 6]])


def test_two_files_may_be_of_different_kinds(files, tmp_path):
    np.save(tmp_path / "X.npy", np.array([[1, 7], [2, 9]], np.uint8))
    points = load([tmp_path / "X.npy", *files("rent\n-0.5\n300\n")], x="2")
    assert (points.y_name, points.xy.tolist()) == ("rent", [[7, -0.5], [9, 300]])


def test_the_default_is_the_diabetes_data_in_its_own_units():
    points = load()
    assert points.xy.shape == (442, 2)
    assert points.xy[0].tolist() == [32.1, 151]
    assert load(x="age").xy[0, 0] == 59


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["1\n2\n3\n"], {}, "only one column"),
        (["1,2\n"], {}, "one row of data"),
        (["1,2\n3,4\n"], {"x": "2"}, "both the feature and the target"),
        (["a,b\n5,1\n5,2\n"], {}, "a is 5 in every row"),
        (["1,1e200\n2,3e200\n"], {}, "too large or too small"),
        (["1e-200,1\n2e-200,3\n"], {}, "too large or too small"),
        (["a,b\n1,5\n2,6\n3,8\n\n6,19\n"], {}, "row 6 looks like a total"),
        (["1\n2\n3\n", "1\n\n3\n"], {}, "has 3 rows of data but .* has 2.*1 blank row"),
        (["1\n2\n", "1,5\n2,5\n"], {}, "should hold one column.*--decimal comma"),
        (["1\n", "2\n", "3\n"], {}, "one file or two, not 3"),
    ],
)
def test_data_that_cannot_give_a_line_is_refused(files, texts, options, message):
    with pytest.raises(UsageError, match=message):
        load(files(*texts), **options)


def test_each_of_two_files_may_have_options_of_its_own(files):
    data = files("0\n1.5\n2.5\n", "7\n9\n")
    assert load(data, skip_rows=[1, 0]).xy.tolist() == [[1.5, 7], [2.5, 9]]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("hash_ids.csv", {}),
        ("printed_frame.txt", {}),
        ("space_thousands.csv", {}),
        ("total_and_average.csv", {}),
        ("pandas_numbered_header.csv", {"skip_rows": [1]}),
        ("windows_1252.csv", {"encoding": ["cp1252"]}),
    ],
)
def test_houses_as_people_save_them_give_one_slope(shared, name, options):
    data = [shared / "faults/tables" / name]
    for option, (value,) in options.items():
        with pytest.raises(UsageError, match=f"--{option.replace('_', '-')} {value}"):
            load(data)
    assert np.polyfit(*load(data, **options).xy.T, 1)[0] == pytest.approx(156.469, abs=1e-3)
