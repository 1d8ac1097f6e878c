"""No command loses a file: not the user's, not another command's, and not on a full disk."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from tests.command_line import FAST, HEADER, LOOP, write_ladder
from tests.vecladder.results.test_store import results_of
from vecladder import commands
from vecladder.commands import rebuild_report, run_files
from vecladder.errors import UsageError
from vecladder.load.targets import ladder_files
from vecladder.measure.environment import new_results
from vecladder.output.folder import OutputFolder
from vecladder.output.reports import RunFolder
from vecladder.plan.grid import GridOptions
from vecladder.results.model import Estimate, History, MatchResult, Series
from vecladder.results.store import read_results
from vecladder.settings import Settings

RELEASED = Path(__file__).with_name("written_by_0.1")
QUICK = Settings(sizes=(5,), quick=True, budget=0.01, threads=1)


def contents(folder):
    files = [file for file in folder.rglob("[!.]*") if file.is_file()]
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def write_study(folder, page=b"a study"):
    with OutputFolder(folder, "study") as output:
        output.write({"index.html": page})


def fill_the_disk(monkeypatch, after):
    room = iter(range(after))

    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)


@pytest.mark.parametrize("name", ["index.html", "summary.md", "results.json", "results.csv"])
def test_a_run_refuses_a_users_file_before_it_loads_anything(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(UsageError, match=f"{name} was not written by vecladder"):
        run_files([tmp_path / "never_loaded.py"], QUICK, GridOptions(), tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", ["summary.md", "charts/twice-time.svg"])
def test_a_report_refuses_a_users_file_and_writes_nothing(tmp_path, name):
    (tmp_path / "charts").mkdir()
    (tmp_path / name).write_text("mine")
    with pytest.raises(UsageError, match="was not written by vecladder"):
        rebuild_report([RELEASED], tmp_path, "svg")
    assert contents(tmp_path) == {name: b"mine"}


def test_a_page_is_replaced_by_its_own_kind_alone_and_never_once_edited(tmp_path):
    write_study(tmp_path)
    write_study(tmp_path, b"again")
    with pytest.raises(UsageError, match="belongs to a study"):
        rebuild_report([RELEASED], tmp_path, None)
    assert contents(tmp_path) == {"index.html": b"again"}
    (tmp_path / "index.html").write_text("again, with my remarks")
    with pytest.raises(UsageError, match="has been changed"):
        write_study(tmp_path)


def test_what_the_released_version_wrote_is_ours_and_moves_with_its_charts(tmp_path):
    shutil.copytree(RELEASED, tmp_path, copy_function=shutil.copy, dirs_exist_ok=True)
    (tmp_path / "charts/mine-time.png").write_bytes(contents(RELEASED)["charts/twice-time.png"])
    with pytest.raises(UsageError, match="belongs to a report"):
        write_study(tmp_path)
    with RunFolder(tmp_path) as folder:
        folder.save_progress(results_of("unfinished"))
        folder.save_progress(second := results_of("second"))
    assert read_results(tmp_path / "results.json") == second
    assert [contents(earlier) for earlier in tmp_path.glob("earlier/*")] == [contents(RELEASED)]
    assert list(contents(tmp_path / "charts")) == ["mine-time.png"]


@pytest.mark.parametrize("after_a_full_disk", [False, True])
def test_an_edited_page_of_the_released_version_is_kept(tmp_path, monkeypatch, after_a_full_disk):
    shutil.copytree(RELEASED, tmp_path, copy_function=shutil.copy, dirs_exist_ok=True)
    edited = {
        name: contents(RELEASED)[name] + b"My remark" for name in ("index.html", "summary.md")
    }
    for name, content in edited.items():
        (tmp_path / name).write_bytes(content)
    if after_a_full_disk:
        with monkeypatch.context() as patch:
            fill_the_disk(patch, after=3)
            with pytest.raises(UsageError, match="back in its place"), RunFolder(tmp_path) as run:
                run.finish(results_of("new"))
    rebuild_report([tmp_path], None, None)
    (kept,) = tmp_path.glob("earlier/*/index.html")
    assert edited.items() <= contents(kept.parent).items()
    assert b"My remark" not in contents(tmp_path)["index.html"]


def test_the_report_of_an_earlier_run_can_be_built_again_in_its_place(tmp_path):
    for name in ("first", "second"):
        with RunFolder(tmp_path) as folder:
            folder.finish(results_of(name))
    rebuild_report([folder.earlier], None, "svg")
    assert "charts/first-time.svg" in contents(folder.earlier)


def test_charts_stay_with_their_page_and_leave_with_it(tmp_path):
    rebuild_report([RELEASED], tmp_path, "svg")
    charts = contents(tmp_path / "charts")
    rebuild_report([RELEASED], tmp_path, None)
    assert contents(tmp_path / "charts") == charts != {}
    rebuild_report([RELEASED, RELEASED], tmp_path, None)
    assert contents(tmp_path / "charts") == {}
    assert contents(next(tmp_path.glob("earlier/*/charts"))) == charts


def test_a_report_does_not_replace_the_page_of_another_run(tmp_path):
    with RunFolder(tmp_path) as folder:
        folder.save_progress(results_of("mine"))
    with pytest.raises(UsageError, match="another run"):
        rebuild_report([RELEASED], tmp_path, None)


def test_a_second_command_is_refused_while_the_first_holds_the_folder(tmp_path):
    with RunFolder(tmp_path / "new/out"):
        for _ in range(2):
            with pytest.raises(UsageError, match="another vecladder command"):
                write_study(tmp_path / "new/out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("files_that_fit", [0, 2, 3, 7])
def test_a_full_disk_is_named_and_leaves_the_last_report(tmp_path, monkeypatch, files_that_fit):
    shutil.copytree(RELEASED, tmp_path, copy_function=shutil.copy, dirs_exist_ok=True)
    fill_the_disk(monkeypatch, after=files_that_fit)
    with pytest.raises(UsageError, match="No space left"), RunFolder(tmp_path) as folder:
        folder.save_progress(results_of("new"))
        folder.finish(results_of("new"))
    assert contents(RELEASED).items() <= contents(tmp_path).items()
    saved = [read_results(file).ladders[0].name for file in tmp_path.glob("earlier/*/results.json")]
    assert saved == ["new"] * (files_that_fit >= 3) and not list(tmp_path.rglob("*.part"))
    with RunFolder(tmp_path) as folder:
        assert all(map(folder.owns, contents(RELEASED)))


def test_a_full_disk_is_not_blamed_on_the_ladder(tmp_path, monkeypatch, capsys):
    fill_the_disk(monkeypatch, after=0)
    with pytest.raises(UsageError, match=r"cannot write.*No space left"):
        run_files(
            [write_ladder(tmp_path, HEADER, LOOP, FAST)], QUICK, GridOptions(), tmp_path / "out"
        )
    assert "could not be run" not in capsys.readouterr().out


def test_a_file_that_appears_during_the_run_is_kept_and_so_are_the_results(tmp_path):
    with pytest.raises(UsageError, match=r"summary\.md was not"), RunFolder(tmp_path) as folder:
        (tmp_path / "summary.md").write_text("mine")
        folder.finish(results := results_of("new"))
    assert read_results(tmp_path / "results.json") == results
    assert contents(tmp_path)["summary.md"] == b"mine"


def test_a_users_ladder_gets_no_history_or_peers_of_a_built_in_with_its_name(tmp_path, monkeypatch):
    out = tmp_path.resolve() / "reports"
    (out / "history").mkdir(parents=True)
    series = [Series(name, "highest", 10, "here", [1.0]) for name in ("cost[d=2]", "fit")]
    monkeypatch.setattr("vecladder.results.history.read_history", lambda _: History([], series))
    peers = results_of("peers")
    peers.matches = [MatchResult(name, "", [], Estimate(1.0), []) for name in ("cost", "fit")]
    with RunFolder(out / "peers") as folder:
        folder.save_progress(peers)

    def attached(file):
        history, runs = commands.earlier_work(out, [file])
        matches = [match for run in runs for match in run.matches]
        return [
            [one.kernel for one in found] for found in (history.series if history else [], matches)
        ]

    assert attached(tmp_path / "cost.py") == [["cost[d=2]"], []]  # a history of the user's own
    monkeypatch.setattr(commands, "BUILT_IN", tmp_path.resolve() / "impls")  # now it is a clone
    assert attached(tmp_path / "cost.py") == [[], []]
    assert attached(*ladder_files(["cost"])) == [["cost[d=2]"], ["cost"]]


def test_saving_takes_a_bounded_share_of_a_long_run(tmp_path, monkeypatch):
    clock, results = [0.0], results_of("mine")
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    folder = RunFolder(tmp_path)
    saves = []

    def ever_slower(*_, **__):
        saves.append(clock[0] / 1000)
        clock[0] += saves[-1]

    monkeypatch.setattr(folder, "write", ever_slower)
    for _ in range(2000):
        clock[0] += 1
        folder.save_progress(results)
    assert len(saves) > 40 and sum(saves) < 0.025 * 2000


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_recording_the_commit_leaves_the_index_alone(tmp_path):
    def git(*words):
        who = ["-c", "user.name=a", "-c", "user.email=a@example.org"]
        return subprocess.check_output(["git", *who, *words], cwd=tmp_path, text=True)

    (file := tmp_path / "file").write_text("one")
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "one"]):
        git(*words)
    commit, index = git("rev-parse", "HEAD")[:7], (tmp_path / ".git/index").read_bytes()
    os.utime(file, (1e9, 1e9))  # git would now refresh its entry
    assert new_results(Settings(), tmp_path).environment.commit == commit
    file.write_text("two")
    assert new_results(Settings(), tmp_path).environment.commit == f"{commit}-dirty"
    assert (tmp_path / ".git/index").read_bytes() == index
