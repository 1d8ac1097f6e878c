import csv
import io
import json
from pathlib import Path

import msgspec
import pytest

from tests.vecladder.report.shown import every_output
from vecladder.errors import UsageError
from vecladder.measure.environment import new_results
from vecladder.results.model import (
    FORMAT,
    Difference,
    Estimate,
    LadderResult,
    Point,
    RungResult,
    Tolerance,
)
from vecladder.results.store import read_results
from vecladder.results.table import rows, to_csv
from vecladder.settings import Settings


def results_of(name):
    results = new_results(Settings(), Path.cwd())
    rung = RungResult("loop", verdict="agree", points=[Point(5, [[0.5]], Estimate(0.5), "loop")])
    results.ladders = [LadderResult(name, sizes=[5], rungs=[rung], skipped_sizes={1: "no"})]
    return results


def is_part_of(old, new):
    if isinstance(old, dict):
        return all(key in new and is_part_of(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_part_of, old, new))
    return old == new


def test_format_1_opens_whole_and_claims_no_tolerance():
    file = Path(__file__).with_name("results-format-1.json")
    results = read_results(file)
    stored = json.loads(file.read_bytes())
    assert is_part_of(stored | {"format": FORMAT}, json.loads(msgspec.json.encode(results)))
    assert {ladder.tolerance for ladder in results.ladders} == {"not recorded"}
    assert {row["tolerance"] for row in rows(results)} == {"not recorded"}


def test_format_2_as_released_opens_whole_and_is_shown():
    file = Path(__file__).with_name("results-format-2.json")
    results = read_results(file)
    assert is_part_of(json.loads(file.read_bytes()), json.loads(msgspec.json.encode(results)))
    for text in every_output(*results.ladders):
        assert "564× as fast as loop at n=3,000" in text
        assert "array (which differs on nan)" in text
        assert "within rtol=1e-06, atol=0" in text
        assert "Do not use wrong: it disagrees." in text


def test_what_qualifies_a_verdict_is_in_the_csv_and_survives_saving(tmp_path):
    results = results_of("mine")
    (ladder,) = results.ladders
    ladder.tolerance, ladder.varied = Tolerance(1.0), ["ties", "nan"]
    ladder.params = {"d": 2, "dtype": "float32", "threads": 7}
    ladder.rungs[0].differs_on = [Difference("ties", "([1, 1],)", "loop", "1", "2")]
    ladder.rungs[0].hand_tuned, ladder.rungs[0].points[0].prepare_seconds = True, 0.25
    (tmp_path / "results.json").write_bytes(msgspec.json.encode(results))
    assert read_results(tmp_path / "results.json") == results
    (row,) = csv.DictReader(io.StringIO(to_csv(results)))
    expected = {
        "verdict": "agree, but differs on ties",
        "tolerance": "rtol=1, atol=0",
        "differs_on": "ties",
        "varied": "ties nan",
        "params": "d=2, dtype=float32",
        "threads": "7",
        "hand_tuned": "True",
        "prepare_seconds": "0.25",
    }
    assert {column: row[column] for column in expected} == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format": 1, "crea', "damaged"),
        ('{"format": 1, "ladders": 5}', "damaged"),
        ("[]", "not a results file"),
        ('{"format": 1, "created": 5}', r"damaged.*\$.created"),
        (json.dumps({"format": FORMAT + 1}), "newer.*upgrade"),
    ],
)
def test_a_damaged_or_newer_file_is_named_as_such(tmp_path, content, message):
    (tmp_path / "results.json").write_text(content)
    with pytest.raises(UsageError, match=message):
        read_results(tmp_path / "results.json")


def test_a_name_like_a_formula_stays_text_in_the_csv():
    (row,) = csv.DictReader(io.StringIO(to_csv(results_of("=SUM(A1),\n2"))))
    assert (row["ladder"], row["seconds"]) == ("'=SUM(A1),\n2", "0.5")
