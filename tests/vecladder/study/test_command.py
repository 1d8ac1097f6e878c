import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from tests.browser import chromium, page_problems
from vecladder.errors import UsageError
from vecladder.study.command import study

MARKUP = "[/b]<i id=top>$x^$:smile:"
NAMES = [f"has_symptom_{letter}_been_reported" for letter in "abcdefghijklmnop"]
STAMPED = [(1_700_000_000 + 60 * at, 1234.567 * at + at % 3) for at in range(20)]


def run(*words):
    result = CliRunner().invoke(study, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    """name → (what it printed, its page)"""
    folder = tmp_path_factory.mktemp("studies")
    (folder / "X").write_text(f"{MARKUP},b\n1,0\n2,0\n3,1\n4,1\n")
    (folder / "y").write_text("2\n1\n4\n7\n")
    (folder / "bits").write_text(f"{MARKUP},b,label\n" + f"1,0,{MARKUP}\n0,1,other\n" * 3)
    (folder / "named.csv").write_text(
        ",".join(NAMES) + "\n" + "1,0," * 7 + "1,0\n" + "0,1," * 7 + "0,1\n"
    )
    (folder / "stamps.csv").write_text("time,level\n" + "".join(f"{x},{y}\n" for x, y in STAMPED))
    commands = {
        "named": ["mixture", "--data", folder / "named.csv", "-k", 2],
        "stamps": ["regression", "--data", folder / "stamps.csv", "--iterations", 10],
        "regression": ["regression"],
        "diverging": ["regression", "--data", folder / "X", folder / "y", "--rate", 3],
        "mixture": ["mixture", "--restarts", 3],
        "table": ["mixture", "--data", folder / "bits", "-k", 2],
    }
    return {
        name: (run(*words, "--out", folder / name), folder / name / "index.html")
        for name, words in commands.items()
    }


def test_regression_shows_six_experiments_in_both_places(studies):
    printed, page = studies["regression"]
    assert len(re.findall(r"^[1-6]\. ", printed, re.MULTILINE)) == 6
    assert page.read_text("utf-8").count("<figure ") == 6
    for text in (printed, page.read_text("utf-8")):
        assert "progression = -117.773 + 10.2331 × bmi" in text  # as np.polyfit has it
        assert "diverges above α=2. The largest rate tried at which it settles near" in text


def test_a_diverging_rate_gets_words_and_no_numbers(studies):
    printed, _ = studies["diverging"]
    assert "The batch descent diverges at α=3. The largest rate tried" in printed
    assert re.search(r"batch +diverges +not reached", printed)
    assert re.search(r"SGDRegressor, default +not reached", printed)
    assert re.search(r"normal equation +-1.00000 +1.80000", printed)
    assert not re.search(r"\b(nan|inf)\b", printed)


def test_mixture_sets_clusters_against_labels_in_both_places(studies):
    printed, page = studies["mixture"]
    (answer,) = re.findall(r"With K=3, the best log-likelihood is \S+ ([\d.]+)% of rows", printed)
    assert float(answer) > 80
    assert f"{answer}% of rows" in page.read_text("utf-8")
    assert re.findall(r'data-name="(\w+)"', page.read_text("utf-8")) == [
        "means",
        "likelihood",
        "labels",
    ]


def test_many_named_columns_are_listed_whole_with_their_means(studies):
    printed, _ = studies["named"]
    for name in NAMES:
        assert re.search(rf"{name} +(0.000 +1.000|1.000 +0.000)", printed)


def test_the_printed_line_is_right_far_from_the_origin(studies):
    line = re.search(r"level = (\S+) \+ (\S+) × time", studies["stamps"][0])
    for x, y in STAMPED:
        assert float(line[1]) + float(line[2]) * x == pytest.approx(y, abs=3)


def test_two_pure_halves_have_the_likelihood_of_a_coin(studies):
    assert "log-likelihood is -4.1589. 100.0% of rows" in studies["table"][0]  # 6 log ½


@pytest.mark.parametrize("name", ["diverging", "table"])
def test_names_from_a_file_stay_text(studies, name):
    printed, page = studies[name]
    assert MARKUP in printed
    assert "&lt;i id=top&gt;" in page.read_text("utf-8")
    assert "<i id=top>" not in page.read_text("utf-8")


def test_the_pages_work_offline_and_on_a_phone(studies):
    with chromium() as browser:
        for _, page in studies.values():
            assert page_problems(browser, page) == []


@pytest.mark.parametrize(
    "words", [["--data", "X", "y"], ["--data", "X", "--data", "y"], ["--data=X", "y", "--x", "1"]]
)
def test_two_files_may_follow_one_data_option(words):
    context = study.commands["regression"].make_context("regression", words)
    assert list(map(str, context.params["data"])) == ["X", "y"]


def test_the_default_folder_is_named_after_the_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "one").write_text("0\n")
    run("mixture", "--data", "one", "-k", 1)
    assert (tmp_path / "reports/mixture-study/index.html").exists()


@pytest.mark.parametrize("name", ["regression", "mixture"])
def test_a_page_of_the_users_is_refused_before_the_data_are_read(tmp_path, name):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(UsageError, match=r"index\.html was not written by vecladder"):
        run(name, "--data", "absent", "--out", tmp_path)
    assert (tmp_path / "index.html").read_text() == "mine"


def test_a_folder_that_cannot_be_written_is_refused_before_the_data_are_read(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="cannot write to the folder"):
        run("mixture", "--data", "absent", "--out", tmp_path / "file" / "below")


def test_the_commands_import_nothing_heavy():
    code = "import sys, vecladder.study.command; print({'numpy', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
