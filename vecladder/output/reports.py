"""The folders of `report` and of `run`: what is written, and what becomes of the last one."""

import time
from pathlib import Path
from typing import Literal

import msgspec

from vecladder.errors import CannotWrite, UsageError
from vecladder.output.folder import EARLIER, OutputFolder
from vecladder.results.model import Results
from vecladder.results.store import make_encodable
from vecladder.results.table import to_csv

_RESULTS = ("results.json", "results.csv")
_PAGES = ("index.html", "summary.md")
_FREE_SECONDS_OF_SAVING = 1.0
_SHARE_FOR_SAVING = 0.02


class ReportFolder(OutputFolder):
    """Where a report is built from results."""

    def __init__(self, path: Path, names: tuple[str, ...] = _PAGES) -> None:
        super().__init__(path, "report", names)

    def write_report(
        self,
        runs: list[Results],
        labels: list[str] | None = None,
        charts: Literal["svg", "png"] | None = None,
    ) -> Path:
        """Returns the page's path. Charts that were saved for another page move to `earlier/`."""
        from vecladder.report.files import chart_files, report_files

        drawn = chart_files(runs, charts, labels) if charts else {}
        files = report_files(runs, labels) | {f"charts/{name}": drawn[name] for name in drawn}
        same_page = self.holds("index.html", files["index.html"])
        stale = [] if same_page else [name for name in self._charts() if name not in files]
        self.write(files, set_aside=stale)
        return self.path / "index.html"

    def _charts(self) -> list[str]:
        return [f"charts/{file.name}" for file in self.path.glob("charts/*")]


class RunFolder(ReportFolder):
    """Where one run saves. With its first save, the run before it moves to `earlier/`."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, _RESULTS + _PAGES)
        if (path / EARLIER).is_file():
            raise UsageError(f"{path / EARLIER} is a file, and earlier runs need that name")
        self._has_saved = False
        self._start, self._seconds_saving = time.monotonic(), 0.0

    def __exit__(self, *raised: object) -> None:
        try:
            if type(error := raised[1]) is CannotWrite and self.earlier:
                self.swap_with_earlier()
                raise CannotWrite(
                    f"{error}. The last report is back in its place, and what this run had saved "
                    f"is in {self.earlier}"
                ) from None
        finally:
            super().__exit__()

    def save_progress(self, results: Results) -> None:
        """Save, unless that has taken its share of the run: each save writes everything anew."""
        now = time.monotonic()
        allowed = _FREE_SECONDS_OF_SAVING + _SHARE_FOR_SAVING * (now - self._start)
        if has_content(results) and self._seconds_saving <= allowed:
            self._save(results)
            self._seconds_saving += time.monotonic() - now

    def finish(self, results: Results, *shown_with: Results) -> Path:
        """Write the results and their report. Returns the page's path."""
        self._save(results)
        return self.write_report([results, *shown_with])

    def _save(self, results: Results) -> None:
        contents = msgspec.json.encode(make_encodable(results)), to_csv(results).encode()
        last_run = [] if self._has_saved else [*_RESULTS, *_PAGES, *self._charts()]
        self.write(dict(zip(_RESULTS, contents, strict=True)), set_aside=last_run)
        self._has_saved = True


def has_content(results: Results) -> bool:
    """A run in which no ladder could be run is not worth the last report's place."""
    return bool(results.matches) or any(ladder.rungs for ladder in results.ladders)
