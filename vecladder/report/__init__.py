"""Pages and charts, made from saved results alone.

matplotlib and Jinja2 are imported on the first call, so that `answer` stays light.
"""

from pathlib import Path
from typing import Literal

from vecladder.report.outline import Outline
from vecladder.results.model import Results
from vecladder.results.store import write_atomically


def write_report(runs: list[Results], folder: Path, labels: list[str] | None = None) -> Path:
    """Write `index.html`, whose path is returned, and `summary.md`. `labels` name the runs."""
    from vecladder.report.html import report_page
    from vecladder.report.markdown import summary

    outline = Outline(runs, labels)
    index = folder / "index.html"
    write_atomically(index, report_page(outline).encode())
    write_atomically(folder / "summary.md", summary(outline).encode())
    return index


def save_charts(runs: list[Results], folder: Path, kind: Literal["svg", "png"]) -> list[Path]:
    """Write each chart of the report as a file, such as `e_step-time.svg`."""
    from vecladder.report.html import all_charts

    paths = []
    for chart in all_charts(Outline(runs)):
        paths.append(folder / f"{chart.name}.{kind}")
        write_atomically(paths[-1], chart.content(kind))
    return paths


def notebook_html(results: Results) -> str:
    """Verdicts, table and chart as a fragment with inline styles only."""
    from vecladder.report.html import notebook_fragment

    return notebook_fragment(Outline([results]))
