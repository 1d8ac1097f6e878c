import gzip
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vecladder.errors import UsageError
from vecladder.study.read import read_tables
from vecladder.study.read.table import decoded
from vecladder.study.read.text import TextTable
from vecladder.study.read_options import ReadOptions

VALUES = [[1200, 2, 310.5], [850, 1, -0.25], [1990, 4, 1475], [1400, 3, 12.125]]
CSV = "1200,2,310.5\n850,1,-0.25\n1990,4,1475\n1400,3,12.125\n"
EUROPEAN = CSV.replace(",", ";").replace(".", ",")
SPACED = CSV.replace(",", " ")
NAMES = ["size", "rooms", "rent"]
HEADER = "size,rooms,rent\n"
UNNAMED = ["", "", ""]


def table(text, **options):
    return TextTable("t.csv", decoded(text.encode(), "t.csv", "utf-8"), ReadOptions(**options))


def numbers(text, **options):
    read = table(text, **options)
    return read.numbers(read.columns).tolist()


def prefixed(text, *starts):
    return "".join(a + line for a, line in zip(starts, text.splitlines(True), strict=True))


TOWNS = prefixed(HEADER + CSV, "town,", "Ely,", "Hove,", "Wells,", "Rye,")
FRAME = pd.DataFrame(VALUES, columns=NAMES)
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
    "plain thousands spaces": (EUROPEAN.replace("1200", "1 200").replace("1990", "1 990"), UNNAMED),
    "currency": (
        CSV.replace(",310", ",$310").replace("-", "-$").replace("1475", '"$1,475"'),
        UNNAMED,
    ),
    "a currency for each column": (
        "$1200,2,£310.5\n$850,1,-£0.25\n$1990,4,£1475\n$1400,3,£12.125\n",
        UNNAMED,
    ),
    "markdown": (
        "|" + (HEADER + "--,--,--\n" + CSV).replace(",", " | ").replace("\n", "|\n|"),
        NAMES,
    ),
    "preamble between spaces": ("Flats to let\nfrom a survey of rents\n" + SPACED, UNNAMED),
    "numbered ids": (prefixed(HEADER + CSV, "HouseId,", "11,", "12,", "15,", "14,"), NAMES),
    "ids as floats": (prefixed(HEADER + CSV, "shop_id,", "1.0,", "2.0,", "2.0,", "3.0,"), NAMES),
    "named months": (prefixed(HEADER + CSV, "sold,", *["13 Jan 2024,"] * 4), NAMES),
    "dates": (prefixed(HEADER + CSV, "sold,", *(f"2024-01-0{d}," for d in "1234")), NAMES),
    "dates with times": (prefixed(HEADER + CSV, "sold,", *["1.2.2024 10:30,"] * 4), NAMES),
    "ids": (prefixed(HEADER + CSV, "order,", "#1,", "#2,", "#3,", "#4,"), NAMES),
    "index read back": (prefixed(HEADER + CSV, "Unnamed: 0,", "0,", "1,", "2,", "3,"), NAMES),
    "printed frame": (FRAME.to_string(), NAMES),
    "printed frame, shuffled index": (FRAME.set_axis([7, 2, 30, 4]).to_string(), NAMES),
    "printed frame, named index": (FRAME.rename_axis("id").to_string(), NAMES),
    "total and average": (TOWNS + "Total,5440,10,1797.375\nAverage,1360,2.5,449\n", NAMES),
    "total of one column": (TOWNS + ",,,\nGrand total,,,1797.38\n", NAMES),
    "total in a column of numbers": (HEADER + CSV + "Total,10,1797.375\n", NAMES),
    "total on top": (TOWNS.replace("Ely", "Total,5440,10,1797.375\nEly"), NAMES),
    "subtotals": (
        TOWNS.replace("Wells", "East total,2050,3,310.25\nWells")
        + "West total,3390,7,1487.125\nTotal,5440,10,1797.375\n",
        NAMES,
    ),
    "a firm called Total": (TOWNS.replace("Hove", "Total"), NAMES),
    "a rating": (TOWNS.replace("Hove", "average").replace("Rye", "average"), NAMES),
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
    "first row short": ("7,8\n" + CSV, "row 1: '7,8' has 2 cells, not 3"),
    "first row long": ("7,8,9,10\n" + CSV, "row 1: '7,8,9,10' has 4 cells, not 3"),
    "damaged row above a second header": (
        "7,8,9\n" + HEADER + CSV,
        "row 2, column 1: 'size'",
    ),
    "after blank lines": ("\n\n" + CSV.replace("\n1990", "\n\nnan"), "row 6, column 1: 'nan'"),
    "as long as single digits": ("1,1\n10,\n1,0\n", "row 2, column 2: .* missing"),
    "word in a double-spaced table": ("big 3\n\n1 2\n\n5 6\n", "row 1, column 1: 'big'"),
    "units": ("a,b\n12 kg,3\n14 kg,4\n", "row 2, column 1 .* use other columns"),
    "one column of decimal commas": ("3,5\n4,5\n6\n", "row 3.* Check --separator"),
    "open quote in the title": ('"Flats\n' + CSV, "row 1: a quotation mark is never closed"),
    "overflow": (CSV.replace("1475", "1e999"), "row 3, column 3: '1e999' is not a finite"),
    "underscore": (CSV.replace("1475", "14_75"), "row 3, column 3"),
    "two currencies": ("a,b,c\n1,2,$3\n4,5,€6\n", r"row 3, column 3 \(c\): '€6'"),
    "units in every row": ("a,b,c\n1,2,3 kg\n4,5,6 kg\n", r"row 2, column 3 \(c\): '3 kg'"),
    "long row far down": ("5,2\n" * 300 + "1," * 20 + "1\n", "row 301: .* has 21 cells, not 2"),
    "name above decimal commas": ("size\n2,5\n3,1\n", "'2,5' is ambiguous. Add --separator"),
    "spaces part cells and thousands": ("a b\n1 200 5 100\n2 350 7 250\n", "'1 200' is ambig"),
    "thousands spaces alone": ("1 200\n2 050\n", "'1 200' is ambiguous. Add --separator"),
    "empty named column": ("a,b,c\n1,2,\n4,5,\n", r"row 2, column 3 \(c\): .* missing"),
    "short row between spaces": (SPACED.replace(" 4 ", " "), "row 3: .* has 2 cells, not 3"),
    "footer": (CSV + "Source: a survey\n", "row 5.*'Source: a survey' has 1 cell"),
    "mixed marks": (
        EUROPEAN.replace("12,125", "12.5"),
        "row 4, column 3: '12.5' is no number with",
    ),
    "bare decimal commas": (HEADER + "1,2,3,5\n4,5,6,5\n", "row 1 has 3 names.*4 cells"),
    "ambiguous comma": ("1;2,500\n2;3,750\n", "row 1, column 2: '2,500' is ambiguous"),
    "ambiguous point": ("1;2.500\n2;3.750\n", "row 1, column 2: '2.500' is ambiguous"),
    "open quote": (CSV.replace("850", '"850'), "row 2: a quotation mark"),
    "open quote in a column that is not used": ('1,2,a\n3,4,"b\n5,6,c\n', "row 2: a quotation"),
    "a second currency far down": ("$1,2\n" * 30_000 + "€1,2\n", "row 30001, column 1: '€1'"),
    "gap in a row that is only called a total": (TOWNS.replace("Hove,850", "Total,"), "row 3, col"),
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
        ("Flats\n" + CSV, "Skipped above the data: row 1, 'Flats'."),
        (CSV.replace("\n850", "\n,,\n850"), "Skipped 1 blank row"),
        (HEADER + CSV, "First row used: row 2, read as 1200, 2, 310.5. Last row used: row 5, read"),
        (TOWNS + "Total,5440,10,1797.375\n", "Skipped totals and averages: row 6."),
        ('1,2,"a\nb"\n5,6,x\n', "Quotation marks join 1 line"),
        ("1,2,a\n3,4,b\n", "Column 3 holds words"),
    ],
)
def test_nothing_is_skipped_or_assumed_in_silence(text, note):
    read = table(text)
    read.numbers(read.columns)
    assert note in " ".join(read.notes)


def test_a_quoted_list_does_not_turn_points_into_thousands():
    with pytest.raises(UsageError, match=r"'1\.250' is ambiguous"):
        table('1.250,"1,2"\n2.500,"3,4"\n').numbers([0])


DOUBTS = {
    "pandas' names": ("0,1,2\n" + CSV, "--skip-rows 1"),
    "pandas' names and index": (pd.DataFrame(VALUES).to_csv(), "--skip-rows 1"),
    "pandas' names, printed": (pd.DataFrame(VALUES).to_string(), "--skip-rows 1"),
    "years": ("2022,2023,2024\n" + CSV, "--skip-rows 1"),
    "decades": (TOWNS.replace(HEADER, "1990,2000,2010\n"), "--skip-rows 1"),
    "unnamed total": (CSV + "5440,10,1797.375\n", "--last-row 4"),
    "unnamed average, then total": (CSV + "1360,2.5,449\n5440,10,1797\n", "--last-row 4"),
    "unnamed total on top": (HEADER + "5440,10,1797.375\n" + CSV, "--skip-rows 2"),
    "total that does not add up": (TOWNS + "Total,9000,15,2500\n", "--last-row 5"),
    "total, then the largest": (TOWNS + "Sum,5440,10,1797\nMax,1990,4,1475\n", "--last-row 5"),
    "footer": (CSV + "\nSource: a survey\n", "--last-row 5"),
}


@pytest.mark.parametrize(("text", "option"), DOUBTS.values(), ids=DOUBTS)
def test_what_is_in_doubt_is_refused_with_an_option_that_settles_it(text, option):
    with pytest.raises(UsageError, match=option):
        numbers(text)
    name, value = option.split()
    assert numbers(text, **{name[2:].replace("-", "_"): int(value)}) == VALUES


@pytest.mark.parametrize(
    "text",
    ["0,1\n1,3\n2,5\n3,8", "0,1\n1,0\n0,0\n1,1", "1995,2003\n1990,1999\n2001,2010\n1980,1992"],
)
def test_a_first_row_that_the_others_carry_on_is_data(text):
    assert len(numbers(text)) == 4


def test_options_can_say_that_what_is_in_doubt_is_data():
    assert numbers("0,1,2\n" + CSV, skip_rows=0) == [[0, 1, 2], *VALUES]
    assert numbers(CSV + "5440,10,1797\n", last_row=5) == [*VALUES, [5440, 10, 1797]]
    assert numbers("1 200\n2 050\n", separator="space") == [[1, 200], [2, 50]]
    assert numbers("1 200\n2 050\n", separator="semicolon") == [[1200], [2050]]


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


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(tmp_path, encoding):
    (path := tmp_path / "t").write_bytes(gzip.compress(("größe,b,c\n" + CSV).encode(encoding)))
    with pytest.raises(UsageError, match=f"--encoding {encoding.removesuffix('-le')}"):
        read_tables([path])
    (read,) = read_tables([path], encoding=[encoding])
    assert read.numbers([read.find("gro\N{COMBINING DIAERESIS}ße"), 1, 2]).tolist() == VALUES


@pytest.mark.parametrize("title", ["", "Sales\n", "Our sales\n"])
def test_a_column_that_counts_is_no_index_and_has_no_total(title):
    rows = [[i, i + 1] for i in range(13)]
    assert numbers(title + "".join(f"{x};{y}\n" for x, y in rows)) == rows


@given(st.text('01 5,;.\t"\n#a-', max_size=40), st.sampled_from([None, 0, 2]))
def test_any_text_is_read_or_refused(text, skip_rows):
    with suppress(UsageError):
        assert np.isfinite(numbers(text, skip_rows=skip_rows)).all()
