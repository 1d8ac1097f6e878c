"""Checks of a page in real Chromium.

with chromium() as browser:
    assert page_problems(browser, path) == []
"""

import shutil
from contextlib import contextmanager

import pytest

WIDTHS = (1280, 700, 390, 320)
_PATIENCE_MS = 120_000  # a busy machine is no fault of the page

_PROBLEMS = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const ids = all("[id]").map((element) => element.id);
  const links = all("a[href]").map((link) => link.getAttribute("href"));
  const isDead = (href) => href.startsWith("#")
    ? !ids.includes(decodeURIComponent(href.slice(1)))
    : !/^(data|https):/.test(href);
  return [
    ...ids.filter((id, at) => ids.indexOf(id) < at).map((id) => `duplicate id: ${id}`),
    ...links.filter(isDead).map((href) => `link to nothing in this file: ${href}`),
    ...all("img").filter((img) => !img.naturalWidth).map((img) => `broken image: ${img.alt}`),
    ...all("img").filter((img) => !img.alt).map(() => "image with no text alternative"),
  ];
}"""
# Each chart is set inline for a moment, where its labels can be measured.
_CLASHING_LABELS = """() => [...document.querySelectorAll("figure img")].flatMap((image) => {
  const holder = document.body.appendChild(document.createElement("div"));
  const bytes = Uint8Array.from(atob(image.src.split(",")[1]), (letter) => letter.charCodeAt());
  holder.innerHTML = new TextDecoder().decode(bytes);
  const frame = holder.querySelector("svg").getBoundingClientRect();
  const labels = [...holder.querySelectorAll("text")]
    .map((text) => [text.textContent, text.getBoundingClientRect()]);
  holder.remove();
  const meet = (a, b) =>
    a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
  return labels
    .filter(([, box], at) => box.left < frame.left || box.right > frame.right
      || labels.slice(0, at).some(([, other]) => meet(box, other)))
    .map(([text]) => `label covered or cut in ${image.closest("figure").dataset.name}: ${text}`);
})"""
# The page itself, or any box in it, whose content is wider than it is.
_TOO_WIDE = """() => [...document.querySelectorAll("html, body *:not(svg *, .zone)")]
  .filter((box) => box.clientWidth && box.scrollWidth > box.clientWidth + 1)
  .map((box) => `<${box.localName}> ${box.textContent.trim().slice(0, 40)}`).slice(-1)"""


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
        problems += page.evaluate(_PROBLEMS) + page.evaluate(_CLASHING_LABELS)
        page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")
        for width in WIDTHS:
            page.set_viewport_size({"width": width, "height": 800})
            problems += [f"too wide at {width} px: {box}" for box in page.evaluate(_TOO_WIDE)]
    return problems
