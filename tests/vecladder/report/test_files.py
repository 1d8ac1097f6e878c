"""What the report writes, read as text."""

import copy
import html
from xml.etree import ElementTree

import matplotlib
from markdown_it import MarkdownIt

from tests.vecladder.report import made_up
from tests.vecladder.report.made_up import HOSTILE, ladder, match, results
from vecladder.report import notebook_html, save_charts, write_report
from vecladder.report.outline import Outline
from vecladder.report.styles import rung_styles


def written(folder, *runs, labels=None):
    page = write_report(list(runs), folder, labels).read_text(encoding="utf-8")
    return page, (folder / "summary.md").read_text(encoding="utf-8")


def labels_in(svg):
    return [text.text for text in ElementTree.parse(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_a_wrong_rung_has_its_explanation_and_no_speedup(tmp_path):
    made = ladder()
    assert all("769×" in text for text in written(tmp_path, results(made)))
    points = made.rungs[3].points
    made_up.spoil(made.rungs[3])
    made.rungs[3].points = points
    for text in (*written(tmp_path, results(made)), notebook_html(results(made))):
        assert "likely cause: integer truncation" in text
        assert "769×" not in text


def test_several_runs_say_what_differs(tmp_path):
    slower = ladder(costs={name: (2 * a, 2 * b) for name, (a, b) in made_up.COSTS.items()})
    runs = results(ladder()), results(slower, numpy="2.1.0")
    page, summary = written(tmp_path, *runs, labels=["new", "old"])
    assert "| differs | new | old |\n| --- | --- | --- |\n| numpy | 2.3.0 | 2.1.0 |\n\n" in summary
    assert page.count("(2×)") == 4


def test_peers_show_under_their_kernel_with_the_cells_that_lose(tmp_path):
    cells = [match(case="K=2", ratio=0.5, sweep=True), match(case="K=9", sweep=True)]
    peers = results(matches=[match(), *cells])
    for runs in ([results(ladder()), peers], [peers]):
        page, summary = written(tmp_path, *runs)
        assert "What differs" not in page
        assert "loses on 1 of 2 inputs" in page
        assert "its result is not ours" in page
        assert "| 10 ms | JAX | 3× | met |" in summary  # not the faster peer that is not raced
        assert "K=2" in summary and "K=9" not in summary


def test_history_lists_each_step_with_its_commit(tmp_path):
    page, _ = written(tmp_path, results(history=made_up.history()))
    assert "Change 2" in page and "highest rung: 1.01 ms → 105 µs" in page


def test_a_history_of_one_commit_shows_its_point(tmp_path):
    past = made_up.history()
    past.commits, past.series = past.commits[:1], past.series[-1:]
    (path,) = save_charts([results(history=past)], tmp_path, "svg")
    markers = ElementTree.parse(path).findall(".//{*}g[@id='axes_1']//{*}use")
    assert len(markers) == 1


def test_the_whole_suite_is_small_and_starts_with_the_e_step(tmp_path):
    runs = made_up.whole_suite()
    runs[0].ladders.reverse()
    page, _ = written(tmp_path, *runs)
    assert len(page.encode()) < 5_000_000
    assert page.index("<figure") == page.index('<figure data-name="e_step-time"')


def test_markdown_keeps_text_as_text(tmp_path):
    _, summary = written(tmp_path, made_up.hostile())
    markdown = MarkdownIt().enable(["table", "strikethrough"])
    inline = {child.type for token in markdown.parse(summary) for child in token.children or []}
    assert inline == {"text"}
    assert f"<td>{HOSTILE}</td>" in html.unescape(markdown.render(summary)).replace("\u2060", "")
    assert "@e" not in summary


def test_charts_are_saved_under_safe_names_with_labels_as_text(tmp_path):
    name = "../_$x$<b>"
    made = ladder(name, {name: (0, 1e-6), "b\0": (0, 1e-7)})
    paths = save_charts([results(made, copy.deepcopy(made))], tmp_path, "svg")
    assert sorted(paths) == sorted(tmp_path.iterdir()) and len(paths) == 6
    assert name in labels_in(tmp_path / "x_b-time.svg")


def test_published_figures_are_marked_as_such(tmp_path):
    save_charts([results(made_up.e_step())], tmp_path, "svg")
    labels = " ".join(labels_in(tmp_path / "e_step-time.svg"))
    assert all(words in labels for words in ("11.688 s", "0.012 s", "published", "another machine"))


def test_the_users_matplotlib_settings_are_neither_used_nor_changed(tmp_path):
    run = results(history=made_up.history())
    plain = save_charts([run], tmp_path, "png")[0].read_bytes()
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        before = matplotlib.rcParams.copy()
        assert save_charts([run], tmp_path, "png")[0].read_bytes() == plain
        assert dict.__eq__(matplotlib.rcParams, before)  # a plain == would pick a backend
    assert plain.startswith(b"\x89PNG")


def test_rungs_of_one_ladder_never_share_a_style():
    many = dict.fromkeys([*"abcdefghijkl", "full_numpy"], (0, 1e-6))
    styles = rung_styles(Outline([results(ladder("few", {"l": (0, 1)}), ladder("many", many))]))
    assert len({styles[name] for name in many}) == len(many)


def test_the_notebook_fragment_styles_only_itself():
    fragment = notebook_html(made_up.hostile())
    assert "<img" in fragment and "<table" in fragment
    assert not any(tag in fragment for tag in ("<style", "<script", "<link", " id="))
