import csv
import io
import json
from pathlib import Path

import pytest

from vecladder.errors import UsageError
from vecladder.measure.environment import new_results
from vecladder.results.model import FORMAT, Estimate, LadderResult, Point, RungResult
from vecladder.results.store import ResultFolder, read_results, write_atomically
from vecladder.results.table import to_csv
from vecladder.settings import Settings


def results_of(name):
    results = new_results(Settings(), Path.cwd())
    rung = RungResult("loop", verdict="agree", points=[Point(5, [[0.5]], Estimate(0.5), "loop")])
    results.ladders = [LadderResult(name, sizes=[5], rungs=[rung], skipped_sizes={1: "no"})]
    return results


def test_a_new_run_keeps_the_earlier_one_and_its_own_saves_do_not_pile_up(tmp_path):
    first, second = results_of("first"), results_of("second")
    ResultFolder(tmp_path).save(first)
    folder = ResultFolder(tmp_path)
    folder.save(results_of("unfinished"))
    folder.save(second)
    assert read_results(tmp_path / "results.json") == second
    assert [read_results(file) for file in tmp_path.glob("earlier/*/results.json")] == [first]


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    write_atomically(tmp_path / "file", b"old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(UsageError, match="No space"):
        write_atomically(tmp_path / "file", b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format": 1, "crea', "damaged"),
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
