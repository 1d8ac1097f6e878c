"""Checks of a page in real Chromium.

with chromium() as browser:
    assert page_problems(browser, path) == []
"""

import shutil
from contextlib import contextmanager

import pytest

PHONE, DESKTOP = 360, 1280
_PATIENCE_MS = 120_000  # a busy machine is no fault of the page

_PROBLEMS = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const ids = all("[id]").map((element) => element.id);
  const links = all("a[href]").map((link) => link.getAttribute("href"));
  const isDead = (href) => href.startsWith("#")
    ? !ids.includes(decodeURIComponent(href.slice(1)))
    : !href.startsWith("data:");
  return [
    ...ids.filter((id, at) => ids.indexOf(id) < at).map((id) => `duplicate id: ${id}`),
    ...links.filter(isDead).map((href) => `link to nothing in this file: ${href}`),
    ...all("img").filter((img) => !img.naturalWidth).map((img) => `broken image: ${img.alt}`),
    ...all("img").filter((img) => !img.alt).map(() => "image with no text alternative"),
  ];
}"""
_OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@contextmanager
def chromium():
    executable = shutil.which("chromium")
    if executable is None:
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        try:
            yield browser
        finally:
            browser.close()


def page_problems(browser, path):
    """What is wrong with the file at `path`, in words. Any request it makes is stopped."""
    address = path.resolve().as_uri()
    problems = []

    def on_request(route):
        if route.request.url == address:
            route.continue_()
        else:
            problems.append(f"request: {route.request.url}")
            route.abort()

    def on_console(message):
        if message.type in ("error", "warning"):
            problems.append(f"console: {message.text}")

    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.route("**/*", on_request)
        page.on("console", on_console)
        page.on("pageerror", lambda error: problems.append(f"script error: {error.message}"))
        page.goto(address, timeout=_PATIENCE_MS)
        problems += page.evaluate(_PROBLEMS)
        page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")
        for width in (DESKTOP, PHONE):
            page.set_viewport_size({"width": width, "height": 800})
            if (beyond := page.evaluate(_OVERFLOW)) > 0:
                problems.append(f"sideways scroll of {beyond} px at width {width}")
    return problems
