"""The report's page and the notebook's fragment: their charts, and what their templates call."""

from collections.abc import Iterator
from typing import Any

from vecladder.report import code, facts, grid, overview, peers, ranking, runs, tables, verdicts
from vecladder.report.answer import sentences
from vecladder.report.charts import Chart, Kind
from vecladder.report.contents import Contents
from vecladder.report.curves import TIME, size_charts, thread_charts
from vecladder.report.history import timelines
from vecladder.report.markdown import summary
from vecladder.report.page import render
from vecladder.report.styles import rung_styles
from vecladder.results.model import Results

_FOR_TEMPLATES = {
    module.__name__.rpartition(".")[2]: module
    for module in (code, facts, grid, overview, peers, ranking, runs, tables, verdicts)
}


def report_files(runs: list[Results], labels: list[str] | None = None) -> dict[str, bytes]:
    contents = Contents(runs, labels)
    return {"index.html": _page(contents).encode(), "summary.md": summary(contents).encode()}


def chart_files(
    runs: list[Results], kind: Kind, labels: list[str] | None = None
) -> dict[str, bytes]:
    charts = all_charts(Contents(runs, labels))
    return {f"{chart.name}.{kind}": chart.content(kind) for chart in charts}


def _page(contents: Contents) -> str:
    context = _context(contents)
    styles = context["styles"]

    def winner_color(cell: str) -> str:
        """A cell of the map that has one winner starts with its name."""
        named = [name for name in styles if cell.startswith(f"{name} ") and " ≈ " not in cell]
        return styles[max(named, key=len)].color if named else ""

    history = list(timelines(contents, styles))
    helpers = code.Helpers(contents.kernels)
    return render(
        "report.html", **context, timelines=history, helpers=helpers, winner_color=winner_color
    )


def notebook_html(results: Results) -> str:
    return render("notebook.html", **_context(Contents([results]), only=(TIME,)))


def all_charts(contents: Contents) -> Iterator[Chart]:
    context = _context(contents)
    for kernel in contents.kernels:
        for charts in context["size_charts"][kernel.slug].values():
            yield from charts
        yield from context["thread_charts"][kernel.slug]
    yield from (timeline.chart for timeline in timelines(contents, context["styles"]))


def _context(contents: Contents, **choice: Any) -> dict[str, Any]:
    styles, several = rung_styles(contents), contents.side_by_side
    return {
        **_FOR_TEMPLATES,
        "contents": contents,
        "styles": styles,
        "sentences": sentences,
        "size_charts": {
            k.slug: size_charts(k, styles, several, **choice) for k in contents.kernels
        },
        "thread_charts": {
            k.slug: list(thread_charts(k, styles, several)) for k in contents.kernels
        },
    }
