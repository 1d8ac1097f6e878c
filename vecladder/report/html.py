"""The report's page and the notebook's fragment: their charts, and what their templates call."""

from collections.abc import Iterator
from typing import Any

from vecladder.report import code, facts, grid, overview, peers, ranking, runs, tables, verdicts
from vecladder.report.answer import sentences
from vecladder.report.charts import Chart
from vecladder.report.curves import TIME, size_charts, thread_charts
from vecladder.report.history import timelines
from vecladder.report.outline import Contents
from vecladder.report.page import render
from vecladder.report.styles import rung_styles

_FOR_TEMPLATES = {
    module.__name__.rpartition(".")[2]: module
    for module in (code, facts, grid, overview, peers, ranking, runs, tables, verdicts)
}


def report_page(outline: Contents) -> str:
    context = _context(outline)
    styles = context["styles"]

    def winner_color(cell: str) -> str:
        """A cell of the map that has one winner starts with its name."""
        named = [name for name in styles if cell.startswith(f"{name} ") and " ≈ " not in cell]
        return styles[max(named, key=len)].color if named else ""

    history = list(timelines(outline, styles))
    helpers = code.Helpers(outline.kernels)
    return render(
        "report.html", **context, timelines=history, helpers=helpers, winner_color=winner_color
    )


def notebook_fragment(outline: Contents) -> str:
    return render("notebook.html", **_context(outline, only=(TIME,)))


def all_charts(outline: Contents) -> Iterator[Chart]:
    context = _context(outline)
    for kernel in outline.kernels:
        for charts in context["size_charts"][kernel.slug].values():
            yield from charts
        yield from context["thread_charts"][kernel.slug]
    yield from (timeline.chart for timeline in timelines(outline, context["styles"]))


def _context(outline: Contents, **choice: Any) -> dict[str, Any]:
    styles, several = rung_styles(outline), outline.side_by_side
    return {
        **_FOR_TEMPLATES,
        "outline": outline,
        "styles": styles,
        "sentences": sentences,
        "size_charts": {k.slug: size_charts(k, styles, several, **choice) for k in outline.kernels},
        "thread_charts": {k.slug: list(thread_charts(k, styles, several)) for k in outline.kernels},
    }
