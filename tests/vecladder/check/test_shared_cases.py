"""The ladder files in ../shared, each against the outcome that it states."""

import re
from pathlib import Path

import pytest

from tests.command_line import check

SHARED = Path(__file__).resolve().parents[4] / "shared"
ALLOWED = {"fails": ("disagree", "error"), "not-agree": ("disagree", "inconclusive")}


def files(*folders):
    found = [file for folder in folders for file in sorted(SHARED.glob(f"{folder}/*.py"))]
    return pytest.mark.parametrize("file", found, ids=lambda file: file.stem)


def assert_as_stated(file):
    words = re.search(r"# expect: (.*)", file.read_text(encoding="utf-8"))[1].split()
    status, ladder = check(file)
    if "or-asks" in words and status == 2:
        assert "__all__" in ladder["problem"]
        return
    expected = dict(word.split("=") for word in words if "=" in word)
    kinds = {word.partition(":")[2] for word in expected.values() if word.startswith("differs-on")}
    for name, word in expected.items():
        differs_on = {each["kind"] for each in ladder["rungs"][name]["differs_on"]}
        assert differs_on & kinds == (kinds if word.startswith("differs-on") else set()), name
        verdicts = ["agree"] if ":" in word else ALLOWED.get(word, [word])
        assert ladder["verdicts"][name] in verdicts, name


@pytest.mark.vecladder  # whole checks, like those of the built-in ladders: `make test-ladders`
@files("faults/verdicts", "faults/inputs", "faults/answers")
def test_a_fault_comes_out_right(file):
    assert_as_stated(file)
