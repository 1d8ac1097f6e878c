"""Pages and charts, made from saved results alone.

matplotlib and Jinja2 are imported on the first call, so that `answer` stays light.
"""

from typing import Literal

from vecladder.report.outline import Contents
from vecladder.results.model import Results


def report_files(runs: list[Results], labels: list[str] | None = None) -> dict[str, bytes]:
    """`index.html` and `summary.md`. `labels` name the runs."""
    from vecladder.report.html import report_page
    from vecladder.report.markdown import summary

    outline = Contents(runs, labels)
    return {"index.html": report_page(outline).encode(), "summary.md": summary(outline).encode()}


def chart_files(
    runs: list[Results], kind: Literal["svg", "png"], labels: list[str] | None = None
) -> dict[str, bytes]:
    """Each chart of the report, by a name such as `e_step-time.svg`."""
    from vecladder.report.html import all_charts

    charts = all_charts(Contents(runs, labels))
    return {f"{chart.name}.{kind}": chart.content(kind) for chart in charts}


def notebook_html(results: Results) -> str:
    """Verdicts, table and chart as a fragment with inline styles only."""
    from vecladder.report.html import notebook_fragment

    return notebook_fragment(Contents([results]))
