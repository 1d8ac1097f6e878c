import io

import pytest
from PIL import Image, ImageStat

from tests.browser import chromium, page_problems
from tests.vecladder.report import made_up
from tests.vecladder.report.made_up import HOSTILE, e_step, ladder, match, results
from vecladder.report.files import report_files

RUNS = {
    "usual": lambda: [
        results(e_step(), ladder(until={"python_loops": 100}), history=made_up.history()),
        results(matches=[match(), match("only_peers", ratio=0.5, sweep=True)]),
    ],
    "awkward": lambda: [made_up.awkward()],
    "wide labels": lambda: [
        results(
            ladder("wide", {f"WWW_MMM_WWW_MMM_{place}": (0, 1e-6) for place in range(4)}),
            history=made_up.history(length=120),
        )
    ],
    "hostile": lambda: [made_up.hostile()],
    "side by side": lambda: [made_up.hostile(), results(e_step()), results(ladder("e_step"))],
    "empty": lambda: [results(complete=False)],
}


def page_of(folder, *runs):
    path = folder / "index.html"
    path.write_bytes(report_files(list(runs), [HOSTILE] * len(runs))[path.name])
    return path


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.mark.parametrize("case", RUNS)
def test_the_page_is_sound(browser, tmp_path, case):
    runs = RUNS[case]()
    assert page_problems(browser, page_of(tmp_path, *runs)) == []


def test_the_check_finds_each_kind_of_problem(browser, tmp_path):
    path = tmp_path / "bad.html"
    path.write_text(
        '<p id="a" style="width:900px">x<p id="a"><a href="#b">b</a><img src="other.png">'
        '<script>console.error("oh"); missing()</script>'
    )
    found = "\n".join(page_problems(browser, path))
    kinds = ["duplicate id", "link to nothing", "request", "broken image", "no text alternative"]
    for kind in [*kinds, "console: oh", "script error", "too wide"]:
        assert kind in found


def test_the_check_finds_a_box_that_scrolls_sideways(browser, tmp_path):
    path = tmp_path / "box.html"
    path.write_text(f'<pre style="overflow:auto">{"wide " * 20}</pre>')
    assert "too wide at 320 px: <pre>" in page_problems(browser, path)[-1]


@pytest.mark.parametrize("scripts", [True, False])
def test_a_point_gives_its_value_on_hover_touch_and_keyboard(browser, tmp_path, scripts):
    phone = {"width": 320, "height": 700}
    with browser.new_page(java_script_enabled=scripts, has_touch=True, viewport=phone) as page:
        page.goto(page_of(tmp_path, results(ladder())).as_uri())
        zones, shown = page.locator(".zone"), page.locator(".zone > div:visible")
        assert shown.count() == 0
        zones.nth(0).hover()
        assert "full_numpy 6 µs" in shown.inner_text()
        zones.nth(2).tap()
        assert "full_numpy 105 µs" in shown.inner_text()
        page.keyboard.press("ArrowRight" if scripts else "Tab")
        assert "full_numpy 1.01 ms" in shown.inner_text()
        box = shown.bounding_box()
        assert box["x"] >= 0 and box["x"] + box["width"] <= phone["width"]


@pytest.mark.parametrize(("scheme", "least", "most"), [("light", 215, 255), ("dark", 0, 50)])
def test_the_page_and_its_charts_follow_the_colour_scheme(browser, tmp_path, scheme, least, most):
    with browser.new_page(color_scheme=scheme) as page:
        page.goto(page_of(tmp_path, results(ladder())).as_uri())
        for part in (page, page.locator("img").first):
            picture = Image.open(io.BytesIO(part.screenshot())).convert("L")
            assert least <= ImageStat.Stat(picture).mean[0] <= most


def test_every_kernel_is_in_reach_from_the_foot_of_the_page(browser, tmp_path):
    with browser.new_page(viewport={"width": 320, "height": 600}) as page:
        page.goto(page_of(tmp_path, results(e_step(), ladder())).as_uri() + "#method")
        assert page.locator("nav").bounding_box()["y"] == 0
        page.locator(".menu summary").click()
        page.locator(".menu a").last.click()
        assert 0 < page.locator("#ladder-kernel h2").bounding_box()["y"] < 120
        assert not page.locator(".menu a").last.is_visible()


def test_markup_in_names_stays_text(browser, tmp_path):
    with browser.new_page() as page:
        page.goto(page_of(tmp_path, made_up.hostile()).as_uri())
        assert page.locator("script").count() == 1
        assert page.locator(".kernel h2").first.text_content() == HOSTILE


def test_the_buttons_save_a_chart(browser, tmp_path):
    with browser.new_page() as page:
        page.goto(page_of(tmp_path, results(e_step())).as_uri())
        for kind, start in (("svg", b"<?xml"), ("png", b"\x89PNG")):
            with page.expect_download() as download:
                page.locator(f"button[value={kind}]").first.click()
            assert download.value.suggested_filename == f"e_step-time.{kind}"
            assert download.value.path().read_bytes().startswith(start)
