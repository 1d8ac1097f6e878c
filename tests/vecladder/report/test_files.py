"""What the report writes, read as text."""

import copy
import html
import io
import re
from xml.etree import ElementTree

import matplotlib
import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from tests.vecladder.report import made_up
from tests.vecladder.report.made_up import HOSTILE, ladder, match, pair, results
from tests.vecladder.report.shown import every_output, text_of, written
from vecladder.report.code import paragraphs
from vecladder.report.contents import Contents
from vecladder.report.facts import crossovers
from vecladder.report.files import chart_files, notebook_html
from vecladder.report.grid import winners
from vecladder.report.ranking import advised
from vecladder.report.styles import rung_styles
from vecladder.report.tables import every_measurement
from vecladder.results.model import Estimate, Tolerance
from vecladder.results.store import read_results
from vecladder.terminal import print_table


def labels_in(svg):
    return [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")]


@pytest.mark.filterwarnings("error")
def test_a_single_size_is_drawn_without_a_warning():
    assert "All points are at one size" in every_output(pair(sizes=(100_000,)))[1]


def test_a_wrong_rung_has_its_explanation_and_no_speedup():
    made = ladder()
    assert all("769×" in text for text in every_output(made))
    points = made.rungs[3].points
    made_up.spoil(made.rungs[3])
    made.rungs[3].points = points
    for text in every_output(made):
        assert "likely cause: integer truncation" in text
        assert "769×" not in text
    assert "<code>vecladder check mine.py --sizes 2</code>" in written(results(made))[0]


def test_agree_never_stands_without_its_tolerance():
    for text in every_output(pair(tolerance=Tolerance(rtol=1))):
        claims = re.findall(r"\bagrees?\b(?: with loop)?(.{0,14})", text)
        assert claims and set(claims) == {" within rtol=1"}


def test_agree_never_stands_bare_for_a_rung_that_differs():
    made = pair(varied=["ties", "zeros"])
    made_up.differ(made.rungs[1])
    for text in every_output(made):
        assert f"arguments = {made_up.PASTEABLE}" in text
        assert "also tried: ties, zeros" in text
        assert "all agree" not in text
        assert not re.search(r"\bagree\b(?! within rounding, but differs on ties)", text)


def test_a_hand_tuned_rung_is_labelled_everywhere():
    for text in every_output(made_up.e_step()):
        assert re.findall(r"(?<!def )numba_jit(?! \(hand-tuned\))", text) == []


def test_one_input_has_no_size_and_no_curve():
    made = made_up.single_input()
    for text in every_output(made):
        assert "10×" in text and "200 ns" in text and "n=" not in text
    assert chart_files([results(made)], "svg") == {}


def test_combinations_are_one_kernel_with_a_map_and_scaling():
    ladders = made_up.grid()
    for text in every_output(*ladders):
        assert re.search(r"d=2, threads=1\W+narrow 10×", text)
        assert re.search(r"d=50, threads=2\W+wide 5×", text)
        assert re.search(r"wide\W+d=50\W+10,000\W+10 ms\W+5 ms \(2×\)", text)
    assert written(results(*ladders))[0].count('class="kernel"') == 1
    assert len(chart_files([results(*ladders)], "svg")) == 4 + 2


def test_the_map_shows_a_tie_a_lone_rung_and_a_rung_that_differs():
    tied, lone = pair((0, 0.99e-6), params={"d": 1}), pair(until={"loop": 10}, params={"d": 2})
    made_up.differ(lone.rungs[1])
    first, second = winners([tied, lone]).rows
    assert first[1] == "rewrite ≈ loop"
    assert second[1:3] == ["rewrite (differs on ties) 10×", "only rewrite ran"]


def test_helpers_line_shares_and_changes_stand_beside_the_source():
    text = text_of(written(results(made_up.e_step()))[0])
    assert "_inner in lib.py" in text and "mine.py, line 10" in text
    assert "27% return sum(x) + 1" in text and "73% x = np.maximum" in text
    assert re.search(r"What changed from python_loops [^W]*sum\(x\) \+ 0 [^W]*sum\(x\) \+ 1", text)


def test_a_docstring_keeps_its_lists_and_breaks_but_not_its_wrapping():
    long = "word " * 15 + "end"
    doc = f"{long}\ngoes on.\nShort.\n\n{long}\n- one\n- two\n\n    y = x"
    assert paragraphs(doc) == [
        (f"{long} goes on.\nShort.", False),
        (f"{long}\n- one\n- two", False),
        ("    y = x", True),
    ]


def test_several_runs_say_what_differs_and_which_was_faster():
    old, new = pair(), pair((0, 5e-8), sizes=[10, 100], tolerance=Tolerance(0.1))
    new.rungs[1].source += "# faster\n"
    page, summary = written(results(old), results(new, numpy="2.1.0"), labels=["old", "new"])
    for text in (text_of(page), summary):
        assert "“new” is faster in 1 of 2 timings (rewrite at n=100, 2× as fast: 5 µs" in text
        assert re.search(r"numpy\W+2.3.0\W+2.1.0", text)
        assert re.search(r"code of rewrite\W+version 1\W+version 2", text)
        assert "kernel: sizes" in text and "kernel: tolerance" in text
        assert "code of loop" not in text


def test_two_runs_that_differ_no_more_than_a_machine_drifts_are_not_called_faster():
    page, summary = written(results(pair()), results(pair((0, 0.77e-7))))
    for text in (text_of(page), summary):
        assert "neither clearly faster nor slower" in text
        assert re.search(r"1\.3×\W+no clear difference", text)


def test_an_exponent_that_overhead_decided_is_not_shown_for_old_results():
    made = pair((1e-2, 1e-7))
    made.rungs[1].exponent = Estimate(0.42, 0.4, 0.44)  # as format 1 may hold it
    assert not any("n^0.42" in text for text in every_output(made))


def test_of_many_crossovers_those_of_the_advised_rung_are_listed():
    made = ladder(costs={f"r{at}": (1e-4 * at, 1e-6 / (1 + at) ** 2) for at in range(9)})
    *shown, rest = crossovers(made)
    assert len(shown) == 10 and advised(made).name in shown[0]
    assert rest == f"results.json has {len(made.crossovers) - 10} more crossovers"


def test_the_terminal_gives_the_advised_rungs_compiling_once():
    assert every_output(ladder())[0].lower().count("compiling") == 1


def test_a_notebook_says_why_a_size_is_missing():
    assert "not run from n=1,000" in notebook_html(results(pair(until={"loop": 100})))


def test_peers_show_ratios_and_the_memory_limit_but_no_targets():
    cells = [match(case="K=2", ratio=0.5, sweep=True), match(case="K=9", sweep=True)]
    peers = results(matches=[match(), *cells])
    for runs in ([results(pair()), peers], [peers]):
        page, summary = written(*runs)
        assert "between the runs" not in page
        assert "On 1 of 2 other inputs" in page
        assert "its result is not ours" in page
        assert re.search(r"Cholesky \| 8 ms \| 10 ms \| 0.8× .* 1.4×", summary)
        assert "K=2" in summary and "K=9" not in summary
        assert not re.search(r"\b(target|met|missed)\b", text_of(page) + summary)


def test_history_gives_each_step_its_ratio_and_each_commit_its_time():
    page, summary = written(results(history=made_up.history()))
    for text in (page, summary):
        assert "Change 2" in text and "highest rung: 1.01 ms → 105 µs, 9.62× as fast" in text
    assert re.search(r"Change 5 \(\w+, 2026-01-02\) 10 ms \(1×\)", text_of(page))


def test_a_history_of_one_commit_shows_its_point():
    past = made_up.history()
    past.commits, past.series = past.commits[:1], past.series[-1:]
    (svg,) = chart_files([results(history=past)], "svg").values()
    assert len(ElementTree.fromstring(svg).findall(".//{*}g[@id='axes_1']//{*}use")) == 1


def test_the_page_opens_with_the_published_figures_beside_ours():
    page, _ = written(results(pair(), made_up.e_step()))
    opening = page[: page.index("<figure")]
    assert '<a href="https://example.org/78"' in opening
    assert "n=1,000 11.688 s 0.012 s 974× here, n=1,000 0.01 s 0.000105 s 95.2×" in text_of(opening)
    assert page.index("<figure") == page.index('<figure data-name="e_step-time"')
    assert "javascript:" not in written(made_up.hostile())[0]


def test_the_whole_suite_is_small_and_has_a_shared_helper_once():
    page, _ = written(*made_up.whole_suite())
    assert len(page.encode()) < 5_000_000
    assert text_of(page).count("def _core") == 1
    assert page.count('<a href="#shared-2">_core</a>') == 19


@pytest.mark.parametrize("copies", [1, 2])
def test_results_of_format_1_are_shown_whole(shared, copies):
    run = read_results(shared / "data/released/results-format-1.json")
    page, summary = written(*[run] * copies)
    for rung in (rung for each in run.ladders for rung in each.rungs):
        assert rung.name in summary
        assert " ".join(rung.source.split()) in text_of(page)


def test_markdown_keeps_text_as_text():
    _, summary = written(made_up.hostile())
    markdown = MarkdownIt().enable(["table", "strikethrough"])
    tokens = markdown.parse(summary)
    assert {child.type for token in tokens for child in token.children or []} == {"text"}
    assert f"<td>{HOSTILE}</td>" in html.unescape(markdown.render(summary)).replace("\u2060", "")
    assert not any("@e" in token.content for token in tokens if token.type != "fence")


def test_charts_are_saved_under_safe_names_with_a_title_and_whole_labels():
    name, long = "../_$x$<b>", "weighted_sum_of_squares_numpy_{}_contiguous_float64_version"
    made = ladder(name, dict.fromkeys([name, "b\0", *map(long.format, "xy")], (0, 1e-6)))
    charts = chart_files([results(made, copy.deepcopy(made))], "svg")
    assert len(charts) == 6 and all(re.fullmatch(r"[\w-]+\.svg", file) for file in charts)
    labels = labels_in(charts["x_b-time.svg"])
    assert name in labels and f"{name}: time per call" in labels
    assert long.format("x") + long.format("y") in "".join(labels)


def test_published_figures_are_marked_as_such():
    labels = labels_in(chart_files([results(made_up.e_step())], "svg")["e_step-time.svg"])
    assert "full_numpy, published" in labels
    assert "full_numpy, published 0.012 s" in text_of(written(results(made_up.e_step()))[0])


def test_the_users_matplotlib_settings_are_neither_used_nor_changed():
    run = results(history=made_up.history())
    plain = chart_files([run], "png")
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        before = matplotlib.rcParams.copy()
        assert chart_files([run], "png") == plain
        assert dict.__eq__(matplotlib.rcParams, before)  # a plain == would pick a backend
    assert plain["e_step-history.png"].startswith(b"\x89PNG")


def test_rungs_of_one_ladder_never_share_a_style():
    many = dict.fromkeys([*"abcdefghijkl", "full_numpy"], (0, 1e-6))
    styles = rung_styles(Contents([results(ladder("few", {"l": (0, 1)}), ladder("many", many))]))
    assert len({tuple(styles[name].values()) for name in many}) == len(many)


def test_the_notebook_fragment_styles_only_itself():
    fragment = notebook_html(made_up.hostile())
    assert "<img" in fragment and "<table" in fragment
    assert not any(tag in fragment for tag in ("<style", "<script", "<link", " id="))


@pytest.mark.parametrize("width", [40, 80])
def test_a_narrow_terminal_cuts_no_name_or_number(width):
    console = Console(width=width, record=True, file=io.StringIO())
    print_table(console, every_measurement(made_up.e_step()))
    lines = console.export_text().splitlines()
    assert re.match(
        r" +10,000 +python_loops +100 ms +80 kB", next(t for t in lines if "10,000" in t)
    )
    assert width < 80 or max(map(len, lines)) <= width


def test_the_tally_counts_a_rung_once_over_all_combinations():
    ladders = made_up.grid()
    for made in ladders:
        made_up.differ(made.rungs[1])
        made_up.spoil(made.rungs[2])
    assert Contents([results(*ladders)]).tally() == "1 ladder, 3 rungs: 1 wrong, 1 differs on ties"
