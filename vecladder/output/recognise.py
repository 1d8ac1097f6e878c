"""Recognising our files in a folder that has no manifest, such as one of version 0.1."""

import re
from pathlib import Path

_BEGINNINGS = {
    "results.json": rb'\{\s*"format":\s*\d+,\s*"created":\s*"[^"]+",\s*"environment":\s*\{\s*"cpu"',
    "results.csv": rb"ladder,rung,n,verdict,seconds,seconds_low,seconds_high,speedup,",
    "summary.md": rb"## vecladder: [^\n]+\n\n(Measured|Run 1, [^\n]+: measured) on ",
}
_PAGE = re.compile(rb'<header id="top">\s*<p class="brand"><svg[^\n]+</svg> vecladder</p>')
_CHART_NAME = re.compile(r"charts/(\w+)-(?:time|speedup|memory|history)(?:-\d+)?\.(?:svg|png)")
_DRAWN_BY_MATPLOTLIB = re.compile(rb'<g id="figure_1">|Software\0Matplotlib')


def kind_by_content(folder: Path, name: str) -> str | None:
    """The kind of output that this file is part of, or None if it is somebody else's."""
    if name in _BEGINNINGS:
        return "report" if re.match(_BEGINNINGS[name], (folder / name).read_bytes()) else None
    if name == "index.html" and _PAGE.search(page := (folder / name).read_bytes()):
        return "report" if b'<section id="method"' in page else "study"
    if (chart := _CHART_NAME.fullmatch(name)) and _DRAWN_BY_MATPLOTLIB.search(
        (folder / name).read_bytes()
    ):
        pages = [*folder.glob("index.html"), *folder.glob("earlier/*/index.html")]
        if any(f'id="ladder-{chart[1]}"'.encode() in page.read_bytes() for page in pages):
            return "report"
    return None
