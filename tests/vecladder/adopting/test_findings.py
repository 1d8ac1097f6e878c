import math
import random

import pytest
from markdown_it import MarkdownIt

from vecladder.gate.findings import BROKEN, INCONCLUSIVE, REGRESSION, GateResult, PairedTimes, Row
from vecladder.gate.markdown import as_markdown


def decide(slowdown, luck, rng):
    pairs = PairedTimes(limit=1.1)
    while (finding := pairs.finding()) is None:
        base, now = luck(rng), slowdown * luck(rng)
        pairs.add(*([side * rng.lognormvariate(0, 0.05) for _ in range(8)] for side in (base, now)))
    return finding


def steady(rng):
    return rng.lognormvariate(0, 0.03)


def now_and_then_far_off(rng):
    return steady(rng) * (1.7 if rng.random() < 0.05 else 1)


@pytest.mark.parametrize("luck", [steady, now_and_then_far_off])
def test_the_luck_of_a_process_neither_fakes_nor_hides_a_slowdown(luck):
    rng = random.Random(0)
    assert sum(decide(1.0, luck, rng) == "slower" for _ in range(300)) == 0
    assert sum(decide(1.2, luck, rng) == "slower" for _ in range(300)) >= 285


def very_noisy(rng):
    return rng.lognormvariate(0, 0.4)


def test_a_time_that_is_too_noisy_to_judge_does_not_pass():
    rng = random.Random(0)
    findings = [decide(1.3, very_noisy, rng) for _ in range(100)]
    assert "too noisy" in findings
    assert sum(finding not in ("too noisy", "slower") for finding in findings) <= 8
    rows = [Row("toy", "a", finding="too noisy")]
    assert GateResult("main", rows).status == INCONCLUSIVE
    assert GateResult("main", [*rows, Row("toy", "b", finding="slower")]).status == REGRESSION


def test_a_steady_time_near_the_limit_is_not_called_noisy():
    rng = random.Random(0)
    findings = {decide(1.09, steady, rng) for _ in range(50)}
    assert "unclear" in findings and "too noisy" not in findings


def test_the_printed_ratio_is_that_of_the_printed_times():
    pairs = PairedTimes(limit=1.1)
    for base, now in [(1, 2), (3, 7), (2, 3)]:
        pairs.add([base, base], [now, now])
    row = pairs.row("a", "b", 1)
    assert math.isclose(row.after / row.before, row.ratio.value)


def test_comparing_nothing_is_no_pass():
    assert GateResult("main", [Row("toy", finding="new")]).status == BROKEN


def test_users_text_stays_text_in_markdown():
    row = Row("a|<b>", "*x*", 1, "fails", detail="```\n<script>")
    markdown = as_markdown(GateResult("abc <img src=x> [a](b)", [row]))
    page = MarkdownIt("commonmark").enable("table").render(markdown)
    assert "a|&lt;b&gt;.*x*</td>" in page.replace("\u2060", "")
    assert not any(tag in page for tag in ("<b>", "<script", "<img", "<a ", "<em>"))
