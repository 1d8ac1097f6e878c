"""Reading and writing result files, so that no run and no crash loses an earlier result."""

import os
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import msgspec

from vecladder.errors import UsageError
from vecladder.results.model import FORMAT, Results
from vecladder.results.table import to_csv

_FILES_OF_A_RUN = ("results.json", "results.csv", "index.html", "summary.md")


@dataclass
class _Header:
    format: int


def read_results(path: Path) -> Results:
    try:
        content = path.read_bytes()
        written_in = msgspec.json.decode(content, type=_Header).format
        if written_in <= FORMAT:
            return msgspec.json.decode(content, type=Results)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"{path} is damaged, or is not a results file: {error}") from None
    raise UsageError(
        f"{path} is in results format {written_in}, newer than the {FORMAT} that this "
        "vecladder reads: upgrade vecladder"
    )


def write_atomically(path: Path, content: bytes) -> None:
    """A reader, or a crash, finds the old file or the new one and never a part."""
    unfinished = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with unfinished.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


class ResultFolder:
    """Where one run saves, as often as it likes. Another run's files move to `earlier/`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._saved = b""
        try:  # refuse now, not after minutes of measuring
            path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path).close()
        except OSError as error:
            raise UsageError(f"cannot write to the folder {path}: {error.strerror}") from None

    def save(self, results: Results) -> None:
        current = self.path / "results.json"
        if not current.is_file() or current.read_bytes() != self._saved:
            self._set_aside([self.path / name for name in _FILES_OF_A_RUN])
        self._saved = msgspec.json.encode(results)
        write_atomically(current, self._saved)
        write_atomically(self.path / "results.csv", to_csv(results).encode())

    def _set_aside(self, files: list[Path]) -> None:
        if not (files := [file for file in files if file.is_file()]):
            return
        written = time.strftime("%Y%m%d-%H%M%S-", time.gmtime(files[0].stat().st_mtime))
        (self.path / "earlier").mkdir(exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=written, dir=self.path / "earlier"))
        for file in files:
            file.rename(folder / file.name)
