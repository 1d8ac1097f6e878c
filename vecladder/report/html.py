"""What the templates need beyond the results: charts, highlighted source, and a few helpers."""

import re
from collections.abc import Iterator
from typing import Any

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from vecladder import units
from vecladder.report import facts
from vecladder.report.answer import sentences
from vecladder.report.charts import Chart
from vecladder.report.curves import TIME, curve_panel, ladder_panels
from vecladder.report.history import timelines
from vecladder.report.outline import HEADLINE, VERDICT_WORDS, Outline, compared_size, counted, timed
from vecladder.report.page import render
from vecladder.report.styles import rung_styles


def report_page(outline: Outline) -> str:
    styles = rung_styles(outline)
    panels = {
        kernel.slug: list(ladder_panels(kernel, styles, outline.side_by_side))
        for kernel in outline.kernels
    }
    return render(
        "report.html",
        **_context(outline),
        panels=panels,
        timelines=list(timelines(outline, styles)),
        headline=next((k for k in outline.kernels if k.name == HEADLINE and panels[k.slug]), None),
        bar_width=facts.bar_scale([ladder for *_, ladder in outline.ladders]),
        highlighted=_highlighted,
        paragraphs=_paragraphs,
    )


def notebook_fragment(outline: Outline) -> str:
    styles = rung_styles(outline)
    shown = [
        (ladder, curve_panel(kernel.slug, ladder, TIME, styles, [ladder]))
        for kernel, _, ladder in outline.ladders
    ]
    return render("notebook.html", **_context(outline), shown=shown)


def all_charts(outline: Outline) -> Iterator[Chart]:
    styles = rung_styles(outline)
    for kernel in outline.kernels:
        yield from (panel.chart for panel in ladder_panels(kernel, styles, outline.side_by_side))
    yield from (timeline.chart for timeline in timelines(outline, styles))


def _context(outline: Outline) -> dict[str, Any]:
    return {
        "outline": outline,
        "styles": rung_styles(outline),
        "facts": facts,
        "units": units,
        "sentences": sentences,
        "compared_size": compared_size,
        "counted": counted,
        "timed": timed,
        "verdict_words": VERDICT_WORDS,
    }


def _highlighted(source: str) -> Markup:
    return Markup(highlight(source, PythonLexer(), HtmlFormatter(nowrap=True)))


def _paragraphs(doc: str) -> list[tuple[str, bool]]:
    """Each paragraph of a docstring, and whether it is indented like a formula or code."""
    blocks = [block.strip("\n") for block in re.split(r"\n\s*?\n", doc) if block.strip()]
    return [(block, block[0].isspace()) for block in blocks]
