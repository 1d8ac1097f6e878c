import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vecladder.errors import UsageError
from vecladder.study.read import read_table
from vecladder.study.read.text import TextTable

VALUES = [[1200, 2, 310.5], [850, 1, -0.25], [1990, 4, 1475], [1400, 3, 12.125]]
CSV = "1200,2,310.5\n850,1,-0.25\n1990,4,1475\n1400,3,12.125\n"
EUROPEAN = CSV.replace(",", ";").replace(".", ",")
SPACED = CSV.replace(",", " ")
NAMES = ["size", "rooms", "rent"]
HEADER = "size,rooms,rent\n"
UNNAMED = ["", "", ""]


def table(text, decimal=None, skip_rows=None):
    return TextTable("t.csv", text.encode(), decimal, skip_rows)


def numbers(text, **options):
    read = table(text, **options)
    return read.numbers(read.columns).tolist()


def prefixed(text, *starts):
    return "".join(a + line for a, line in zip(starts, text.splitlines(True), strict=True))


FORMS = {
    "commas": (CSV, UNNAMED),
    "header": (HEADER + CSV, NAMES),
    "semicolons": ((HEADER + CSV).replace(",", ";"), NAMES),
    "tabs": ((HEADER + CSV).replace(",", "\t"), NAMES),
    "spaces": ("size rooms rent\n" + SPACED, NAMES),
    "aligned": ("  " + CSV.replace(",", "   ").replace("\n", " \n  "), UNNAMED),
    "space after commas": ((HEADER + CSV).replace(",", ", "), NAMES),
    "byte-order mark": ("\ufeff" + CSV, UNNAMED),
    "byte-order mark and header": ("\ufeff" + HEADER + CSV, NAMES),
    "windows": ((HEADER + CSV).replace("\n", "\r\n"), NAMES),
    "old mac": (CSV.replace("\n", "\r"), UNNAMED),
    "blank lines": ("\n" + HEADER + "\n" + CSV.replace("\n", "\n  \n,,\n"), NAMES),
    "title": ("Flats let in 2024\n" + HEADER + CSV, NAMES),
    "title with a comma": ("Flats, by size\n" + HEADER + CSV, NAMES),
    "title and no header": ("Flats let in 2024\n" + CSV, UNNAMED),
    "padded title": ("Flats,,\n,,\n" + HEADER + CSV, NAMES),
    "title between spaces": ("Flats to let\nsize rooms rent\n" + SPACED, NAMES),
    "title with a year between spaces": ("Flats in 2024\nsize rooms rent\n" + SPACED, NAMES),
    "export details": ("Exported,2024-01-05\nRows,4\n\n" + HEADER + CSV, NAMES),
    "padded export details": ("Rows,4,\n,,\n" + HEADER + CSV, NAMES),
    "groups above the header": ("flat,flat,lease\n" + HEADER + CSV, NAMES),
    "units below the header": (HEADER + "sq ft,count,EUR\n" + CSV, NAMES),
    "wrapped name": ('size,rooms,"rent\n"\n' + CSV, NAMES),
    "savetxt": ("# size rooms rent\n" + SPACED, NAMES),
    "decimal commas": (EUROPEAN, UNNAMED),
    "decimal commas and tabs": (EUROPEAN.replace(";", "\t"), UNNAMED),
    "decimal commas and spaces": (EUROPEAN.replace(";", " "), UNNAMED),
    "decimal commas in quotes": (
        '1200,2,"310,5"\n850,1,"-0,25"\n1990,4,1475\n1400,3,"12,125"',
        UNNAMED,
    ),
    "thousands points": (EUROPEAN.replace("1200", "1.200").replace("1475", "1.475,0"), UNNAMED),
    "thousands commas": (CSV.replace("1200", '"1,200"'), UNNAMED),
    "thousands spaces": (EUROPEAN.replace("1200", "1\N{NO-BREAK SPACE}200"), UNNAMED),
    "typeset minus": (CSV.replace("-", "−"), UNNAMED),
    "trailing separator": ((HEADER + CSV).replace("\n", ",\n"), NAMES),
    "pandas index": (prefixed(HEADER + CSV, ",", "0,", "1,", "2,", "3,"), NAMES),
    "row numbers of R": (
        prefixed("size rooms rent\n" + SPACED, "", '"1" ', '"2" ', '"3" ', '"4" '),
        NAMES,
    ),
    "words": (prefixed(HEADER + CSV, "town,", "Ely,", "St Ives,", '"Wells, UK",', "Rye,"), NAMES),
}


@pytest.mark.parametrize(("text", "names"), FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_table(text, names):
    read = table(text)
    assert read.numbers(read.columns).tolist() == VALUES
    assert [read.names[column] for column in read.columns] == names


FAULTS = {
    "missing": (HEADER + CSV.replace(",1,", ",,"), r"row 3, column 2 \(rooms\): .* missing"),
    "word": (CSV.replace("1475", "ask"), "row 3, column 3: 'ask' is not a"),
    "word in the first row": (CSV.replace("1200", "big"), "row 1, column 1: 'big'"),
    "first row all missing": ("NA,NA,NA\n" + CSV, "row 1, column 1: 'NA'"),
    "first row damaged, under names": (HEADER + "12x,2y,3z\n" + CSV, "row 2, column 1"),
    "first row short": ("7,8\n" + CSV, "row 1, column 3 is missing"),
    "first row long": ("7,8,9,10\n" + CSV, "row 1: '7,8,9,10' has 4 cells, not 3"),
    "damaged row above a second header": (
        "7,8,9\n" + HEADER + CSV,
        "row 2, column 1: 'size'",
    ),
    "after blank lines": ("\n\n" + CSV.replace("\n1990", "\n\nnan"), "row 6, column 1: 'nan'"),
    "as long as single digits": ("1,1\n10,\n1,0\n", "row 2, column 2: .* missing"),
    "word in a double-spaced table": ("big 3\n\n1 2\n\n5 6\n", "row 1, column 1: 'big'"),
    "dates": ("a,b\n2024-01-01,3\n2024-01-02,4\n", "row 2, column 1 .*, nor are the cells below"),
    "one column of decimal commas": ("3,5\n4,5\n6\n", "row 3.* add --decimal comma"),
    "open quote in the title": ('"Flats\n' + CSV, "quotation mark that is never closed"),
    "overflow": (CSV.replace("1475", "1e999"), "row 3, column 3: '1e999' is not a finite"),
    "underscore": (CSV.replace("1475", "14_75"), "row 3, column 3"),
    "currency in every row": ("a,b,c\n1,2,$3\n4,5,$6\n", r"row 2, column 3 \(c\): '\$3'"),
    "empty named column": ("a,b,c\n1,2,\n4,5,\n", r"row 2, column 3 \(c\): .* missing"),
    "short row between spaces": (SPACED.replace(" 4 ", " "), "row 3, column 3 is missing"),
    "footer": (CSV + "Source: a survey\n", "row 5.*'Source: a survey' has 1 cell"),
    "mixed marks": (EUROPEAN.replace("12,125", "12.5"), "row 4, column 3: '12.5' has a decimal p"),
    "bare decimal commas": (HEADER + "1,2,3,5\n4,5,6,5\n", "row 1 has 3 names.*4 cells"),
    "ambiguous comma": ("1;2,500\n2;3,750\n", "row 1, column 2: '2,500' is ambiguous"),
    "ambiguous point": ("1;2.500\n2;3.750\n", "row 1, column 2: '2.500' is ambiguous"),
    "open quote": (CSV.replace("850", '"850'), "row 2: a quotation mark"),
    "empty": (" \n\n", "is empty"),
    "header only": (HEADER, "no row of numbers"),
}


@pytest.mark.parametrize(("text", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named(text, message):
    with pytest.raises(UsageError, match=message):
        numbers(text)


def test_the_decimal_option_settles_what_is_ambiguous():
    assert numbers("1;2,500\n2;3,750\n", decimal="comma") == [[1, 2.5], [2, 3.75]]
    assert numbers("1;2,500\n2;3,750\n", decimal="point") == [[1, 2500], [2, 3750]]
    assert numbers("2,5\n3\n", decimal="comma") == [[2.5], [3]]
    assert numbers("2,5\n3,1\n") == [[2, 5], [3, 1]]


def test_skip_rows_makes_a_row_of_numbers_the_header():
    read = table("2023,2024\n1,2\n3,4\n", skip_rows=1)
    assert read.numbers([read.find("2024")]).tolist() == [[2], [4]]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("Flats\n" + CSV, "Skipped row 1, above the data: 'Flats'."),
        (CSV.replace("\n850", "\n,,\n850"), "Skipped 1 blank row"),
        ("1\t2.500\n2\t3.750\n", "Read 2.500 as 2.5. If it means 2500"),
        ("0,1,2\n" + CSV, "If it is a header, add --skip-rows 1"),
        ("town,2023,2024\nEly,5,7\nRye,6,9\n", "If it is a header, add --skip-rows 1"),
        ("size\n2,5\n3,1\n", "If its commas are decimal marks"),
        ('1,2,"a\nb"\n5,6,x\n', "Quotation marks join 1 line"),
        ("1,2,a\n3,4,b\n", "Column 3 holds words"),
    ],
)
def test_nothing_is_skipped_or_assumed_in_silence(text, note):
    read = table(text)
    read.numbers(read.columns)
    assert note in " ".join(read.notes)


def test_a_quoted_list_does_not_turn_points_into_thousands():
    assert table('1.250,"1,2"\n2.500,"3,4"\n').numbers([0]).tolist() == [[1.25], [2.5]]


def test_a_fault_in_an_unused_column_does_no_harm():
    assert table(CSV.replace(",1,", ",n/a,")).numbers([0, 2])[1].tolist() == [850, -0.25]


def test_rows_past_the_first_block_keep_their_values_and_their_numbers():
    rows = [f"{i};{i % 7}" for i in range(25_000)]
    rows[24_000] = "24000;2,5"
    values = np.array(numbers("\n".join(rows)))
    assert (values[:, 0] == np.arange(25_000)).all()
    assert values[24_000, 1] == 2.5
    rows[24_500] = "24500;?"
    with pytest.raises(UsageError, match="row 24502, column 2"):
        numbers("a;b\n" + "\n".join(rows))


def test_columns_are_found_by_name_case_or_number():
    read = table("x,X,Rent,k,k\n1,2,3,4,5\n")
    assert [read.find(wanted) for wanted in ("x", "X", "rent", "4")] == [0, 1, 2, 3]
    with pytest.raises(UsageError, match=r"columns 4 and 5 .* both named"):
        read.find("k")
    with pytest.raises(UsageError, match="from 1 to 5, or one of x, X, Rent"):
        read.find("0")


@given(
    st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 3), min_size=1),
    st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,"]),
    st.sampled_from(["", "a_b_c\n", "Title\n\na_b_c\n"]),
)
def test_written_numbers_come_back_exactly(rows, marks, top):
    separator, mark = marks
    lines = (separator.join(f"{v:.17e}".replace(".", mark) for v in row) for row in rows)
    assert numbers(top.replace("_", separator) + "\n".join(lines)) == [list(row) for row in rows]


def test_files_may_be_gzipped_or_in_an_older_encoding(tmp_path):
    (path := tmp_path / "t").write_bytes(gzip.compress(("größe,b,c\n" + CSV).encode("latin-1")))
    assert read_table(path).numbers([0, 1, 2]).tolist() == VALUES
