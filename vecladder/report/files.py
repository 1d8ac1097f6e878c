"""A report's files, and the fragment that a notebook shows."""

from collections.abc import Iterator
from typing import Any

from vecladder.report import (
    answer,
    code,
    facts,
    grid,
    overview,
    peers,
    ranking,
    runs,
    tables,
    verdicts,
)
from vecladder.report.charts import Chart, ImageFormat
from vecladder.report.contents import Contents
from vecladder.report.curves import ReportCharts
from vecladder.report.history import timelines
from vecladder.report.markdown import summary
from vecladder.report.page import render
from vecladder.results.model import Results

_MODULES_FOR_TEMPLATES = {
    module.__name__.rpartition(".")[2]: module
    for module in (answer, code, facts, grid, overview, peers, ranking, runs, tables, verdicts)
}


def report_files(runs: list[Results], labels: list[str] | None = None) -> dict[str, bytes]:
    """`index.html` and `summary.md`. `labels` name the runs."""
    contents = Contents(runs, labels)
    helpers, history = code.Helpers(contents.kernels), list(timelines(contents))
    page = _render("report.html", contents, helpers=helpers, timelines=history)
    return {"index.html": page.encode(), "summary.md": summary(contents).encode()}


def chart_files(
    runs: list[Results], kind: ImageFormat, labels: list[str] | None = None
) -> dict[str, bytes]:
    """Each chart of the report, by a name such as `e_step-time.svg`."""
    charts = _all_charts(Contents(runs, labels))
    return {f"{chart.name}.{kind}": chart.content(kind) for chart in charts}


def notebook_html(results: Results) -> str:
    """Verdicts, table and chart as a fragment with inline styles only."""
    return _render("notebook.html", Contents([results]))


def _render(template: str, contents: Contents, **more: Any) -> str:
    charts = ReportCharts(contents)
    return render(template, contents=contents, charts=charts, **_MODULES_FOR_TEMPLATES, **more)


def _all_charts(contents: Contents) -> Iterator[Chart]:
    charts = ReportCharts(contents)
    for kernel in contents.kernels:
        for params in kernel.combinations:
            yield from charts.against_size(kernel, params)
        yield from charts.against_threads(kernel)
    yield from map(charts.against_commits, timelines(contents))
