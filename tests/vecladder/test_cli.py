import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.browser import chromium, page_problems
from tests.command_line import HEADER, LOOP, check, csv_rows, vecladder, write_ladder
from vecladder.cli import cli
from vecladder.load.targets import built_in_files
from vecladder.plan.repeat import repeat_command
from vecladder.results.model import Failure
from vecladder.results.store import read_results
from vecladder.settings import Settings

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_help_imports_nothing_heavy():
    code = "import sys, vecladder.cli; sys.exit(bool({'numpy', 'rich'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_list_names_every_built_in():
    listed = [line.split()[0] for line in vecladder("list").stdout.splitlines() if line[0] != " "]
    assert listed[1:] == [file.stem for file in built_in_files()]


def test_the_shared_cases_get_the_verdicts_that_they_expect(shared):
    ladders = json.loads(vecladder("check", shared / "cases", "--json").stdout)["ladders"]
    assert len(ladders) == len(list(shared.glob("cases/*.py")))
    for ladder in ladders:
        first_line = (
            (shared / "cases" / f"{ladder['ladder']}.py").read_text("utf-8").splitlines()[0]
        )
        wrong = re.findall(r"EXPECT: disagree (\w+)", first_line)
        for rung in ladder["rungs"]:
            assert rung["verdict"] == ("disagree" if rung["name"] in wrong else "agree"), first_line
        diverges = any("divergence" in note for note in ladder["notes"])
        assert diverges == (ladder["ladder"] == "both_diverge")


def test_the_tutorial_mistakes_are_caught_and_the_command_repeats_them():
    _, stochastic = check(EXAMPLES / "wrong_stochastic_pass.py")
    assert stochastic["rungs"]["all_rows_at_once"]["failure"]["n"] == 2
    status, e_step = check(EXAMPLES / "wrong_e_step.py")
    failure = e_step["rungs"]["unshifted"]["failure"]
    assert (status, e_step["verdicts"]["shifted"]) == (1, "agree")
    assert "underflow" in failure["cause"]
    _, again = check(*shlex.split(failure["repeat"])[2:])
    assert again["rungs"]["unshifted"]["failure"]["got"] == failure["got"]


def test_underflow_is_named_where_it_has_taken_only_some_digits():
    _, ladder = check(EXAMPLES / "wrong_e_step.py", "--sizes", 1055, "--seed", 14)
    failure = ladder["rungs"]["unshifted"]["failure"]
    assert 2 < failure["digits"] < 6 and "underflow" in failure["cause"]


def test_an_explicit_tolerance_overrides_and_printing_leaves_the_json_whole(tmp_path):
    near = "print('loaded')\ndef near(x):\n    print('called')\n    return 2.000001 * x"
    file = write_ladder(tmp_path, HEADER, LOOP, near)
    assert [check(file, "--sizes", 5, *more)[0] for more in ([], ["--rtol", 1e-5])] == [1, 0]


def test_a_difference_on_a_varied_input_is_in_the_json_and_counts_if_strict(tmp_path):
    rungs = "def loop(x): return np.array([v >= 0 for v in x])\ndef fast(x): return x > 0"
    file = write_ladder(tmp_path, HEADER, rungs)
    status, ladder = check(file, "--sizes", 5, "--rtol", 1e-9)
    kinds = [difference["kind"] for difference in ladder["rungs"]["fast"]["differs_on"]]
    assert (status, ladder["verdicts"]["fast"]) == (0, "agree")
    assert "zeros" in kinds and "zeros" in ladder["varied"]
    assert ladder["tolerance"] == {"rtol": 1e-9, "atol": 0}
    status, ladder = check(file, "--sizes", 5, "--strict")
    assert (status, ladder["verdicts"]["fast"]) == (1, "disagree")
    assert repeat_command(file, Settings(strict=True), Failure("", 5, 0)).endswith(" --strict")


def test_a_check_that_proves_nothing_exits_with_3(tmp_path):
    file = write_ladder(tmp_path, HEADER, "def a(x): pass\ndef b(x): pass")
    assert check(file, "--sizes", 5)[0] == 3


def test_an_edit_to_a_sibling_is_not_hidden_by_numbas_cache(tmp_path):
    cached = """
        import numba
        from sibling import factor
        @numba.njit(cache=True)
        def fast(x): return factor() * x[0]
    """
    file = write_ladder(tmp_path, HEADER, "def loop(x): return 2 * x[0]", cached)
    for factor, status in ((2, 0), (3, 1)):
        write_ladder(
            tmp_path, f"import numba\n@numba.njit\ndef factor(): return {factor}", name="sibling.py"
        )
        assert check(file, "--sizes", 2)[0] == status


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("check nowhere.py", "nowhere.py is not"),
        ("check cost --sizes ten", "--sizes"),
        ("run cost --sizes 0", "whole numbers"),
        ("check cost --rtol -1", "tolerance"),
        ("run cost --budget nan", "above 0"),
        ("explain cost --timeout nan", "above 0"),
        ("run cost --out a_file/x", "cannot write"),
        ("report missing.json", "cannot read missing.json"),
    ],
)
def test_a_command_that_cannot_run_says_why_and_exits_with_2(tmp_path, arguments, message):
    (tmp_path / "a_file").touch()
    done = vecladder(*arguments.split(), cwd=tmp_path)
    assert done.returncode == 2 and message in done.stderr


def test_run_writes_results_table_and_a_sound_page(tmp_path):
    rungs = """
        import numba, threadpoolctl
        @numba.njit
        def compiled(x):
            return 2 * x
        def counts_threads(x):
            pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
            return 2 * x * max(pools)
        def wrong(x):
            return 3 * x
    """
    file = write_ladder(tmp_path, HEADER, LOOP, rungs)
    options = ["--sizes", "10,5000", "--threads", 1, "--processes", 2, "--budget", 0.2]
    done = vecladder("run", file, *options, "--out", "out", cwd=tmp_path)
    rows, results = csv_rows(tmp_path / "out"), read_results(tmp_path / "out/results.json")
    assert done.returncode == 1 and "speed-up" in done.stdout
    compiled = rows["compiled", 5000]
    assert (
        float(compiled["speedup_low"])
        <= float(compiled["speedup"])
        <= float(compiled["speedup_high"])
    )
    assert compiled["first_call"] == "compiled" and int(compiled["peak_bytes"]) >= 40_000
    assert (rows["wrong", 10]["verdict"], rows["wrong", 10]["speedup"]) == ("disagree", "")
    assert (rows["counts_threads", 10]["verdict"], results.environment.threads) == ("agree", 1)
    assert len(results.ladders[0].rungs[1].points[0].samples) == 2

    assert vecladder("report", "out/results.json", "--out", "again", cwd=tmp_path).returncode == 0
    with chromium() as browser:
        assert page_problems(browser, tmp_path / "again/index.html") == []


def test_no_line_of_the_list_of_commands_is_cut_short():
    listing = (
        CliRunner().invoke(cli, ["--help"], terminal_width=80).output.partition("Commands:")[2]
    )
    assert "explain" in listing and "..." not in listing
