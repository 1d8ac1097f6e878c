import pytest

from tests.browser import chromium, page_problems
from tests.vecladder.report import made_up
from tests.vecladder.report.made_up import HOSTILE, e_step, ladder, match, results
from vecladder.report import save_charts, write_report

RUNS = {
    "usual": lambda: [
        results(e_step(), ladder(reference_until=100), history=made_up.history()),
        results(matches=[match(), match("only_peers", ratio=0.5, sweep=True)]),
    ],
    "awkward": lambda: [made_up.awkward()],
    "hostile": lambda: [made_up.hostile()],
    "side by side": lambda: [made_up.hostile(), results(e_step()), results(ladder("e_step"))],
    "empty": lambda: [results(complete=False)],
}

_CLASHING_LABELS = """() => {
  const frame = document.documentElement.getBoundingClientRect();
  const labels = [...document.querySelectorAll("text")]
    .map((text) => [text.textContent, text.getBoundingClientRect()]);
  const meet = (a, b) =>
    a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
  return labels
    .filter(([, box], at) => box.left < frame.left || box.right > frame.right
      || labels.slice(0, at).some(([, other]) => meet(box, other)))
    .map(([text]) => text);
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.mark.parametrize("case", RUNS)
def test_the_page_is_sound(browser, tmp_path, case):
    runs = RUNS[case]()
    assert page_problems(browser, write_report(runs, tmp_path, [HOSTILE] * len(runs))) == []


def test_the_check_finds_each_kind_of_problem(browser, tmp_path):
    path = tmp_path / "bad.html"
    path.write_text(
        '<p id="a" style="width:900px">x<p id="a"><a href="#b">b</a><img src="other.png">'
        '<script>console.error("oh"); missing()</script>'
    )
    found = "\n".join(page_problems(browser, path))
    kinds = ["duplicate id", "link to nothing", "request", "broken image", "no text alternative"]
    for kind in [*kinds, "console: oh", "script error", "sideways scroll"]:
        assert kind in found


def test_markup_in_names_stays_text(browser, tmp_path):
    with browser.new_page() as page:
        page.goto(write_report([made_up.hostile()], tmp_path).as_uri())
        assert page.locator("script").count() == 1
        assert page.locator(".kernel h2").first.text_content() == HOSTILE


def test_the_buttons_save_a_chart(browser, tmp_path):
    with browser.new_page() as page:
        page.goto(write_report([results(e_step())], tmp_path).as_uri())
        for kind, start in (("svg", b"<?xml"), ("png", b"\x89PNG")):
            with page.expect_download() as download:
                page.locator(f"button[value={kind}]").first.click()
            assert download.value.suggested_filename == f"e_step-time.{kind}"
            assert download.value.path().read_bytes().startswith(start)


def test_no_label_of_a_chart_is_covered_or_cut(browser, tmp_path):
    run = made_up.awkward()
    shouting = {f"WWW_MMM_WWW_MMM_{place}": (0, 1e-6) for place in range(4)}
    run.ladders[3:] = [e_step(), ladder("wide", shouting)]
    run.history = made_up.history(length=120)
    with browser.new_page() as page:
        for path in save_charts([run], tmp_path, "svg"):
            page.goto(path.as_uri())
            assert page.evaluate(_CLASHING_LABELS) == [], path.name
