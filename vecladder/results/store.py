"""Reading and writing result files, so that no run and no crash loses an earlier result."""

import os
import tempfile
import time
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Any

import msgspec

from vecladder.errors import CannotWrite, UsageError, encodable
from vecladder.results.model import FORMAT, Results
from vecladder.results.table import to_csv

_FILES_OF_A_RUN = ("results.json", "results.csv", "index.html", "summary.md")


@dataclass
class _Header:
    format: int


def read_results(path: Path) -> Results:
    """The results in a file of any released format, in today's."""
    try:
        content = path.read_bytes()
        written_in = msgspec.json.decode(content, type=_Header).format
        if written_in <= FORMAT:
            stored = msgspec.json.decode(content)
            return msgspec.convert(
                _from_format_1(stored) if written_in == 1 else stored, Results, str_keys=True
            )
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is damaged, or is not a results file: {error}") from None
    raise UsageError(
        f"{path} is in results format {written_in}, newer than the {FORMAT} that this "
        "vecladder reads: upgrade vecladder"
    )


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """It may have been checked under any tolerance. Every other new field is empty by default."""
    ladders = msgspec.convert(stored.get("ladders", []), list[dict[str, Any]])
    return stored | {
        "format": FORMAT,
        "ladders": [{"tolerance": "not recorded"} | ladder for ladder in ladders],
    }


def make_encodable(value: Any) -> Any:
    """`value` with all its text fit for UTF-8. Lists and dataclasses are changed in place."""
    if isinstance(value, str):
        return encodable(value)
    if isinstance(value, dict):
        return {make_encodable(key): make_encodable(item) for key, item in value.items()}
    if isinstance(value, list) and value and not isinstance(value[0], float):
        value[:] = map(make_encodable, value)
    elif is_dataclass(value):
        vars(value).update(make_encodable(vars(value)))
    return value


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
        raise CannotWrite(f"cannot write {path}: {error.strerror}") from None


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
