"""An output folder: one command at a time, and only files that vecladder wrote are touched.

The folder's manifest has a digest of each file written. A file that still matches its digest may be
replaced. One that is ours only by its looks may have been edited, so it is moved to `earlier/`.
"""

import hashlib
import os
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import filelock
import msgspec

from vecladder.errors import CannotWrite, UsageError
from vecladder.output.recognise import kind_by_content

EARLIER = "earlier"
_MANIFEST, _LOCK = ".vecladder.json", ".vecladder.lock"


class NotOurs(CannotWrite):
    """Somebody else's file has a name that the command needs."""


@dataclass
class _ManifestEntry:
    kind: str
    digests: list[str]
    """Of the newest content, and of the one before it, which a crash may have left in place."""


class OutputFolder:
    """Locks `path` for one command, as a context manager.

    `kind` is a noun for what is written, such as "report" or "study"; one kind never replaces
    another. Entering refuses if one of `names` could not be written, so enter before the work.
    """

    def __init__(self, path: Path, kind: str, names: Iterable[str] = ("index.html",)) -> None:
        self.path, self._kind, self._names = path, kind, list(names)
        self._written: set[str] = set()
        self.earlier: Path | None = None
        """Where files were last set aside."""

    def __enter__(self) -> Self:
        with ExitStack() as stack, _explaining(f"cannot write to the folder {self.path}"):
            made = [folder for folder in (self.path, *self.path.parents) if not folder.exists()]
            stack.callback(self._tidy_up, made)
            self.path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.path).close()
            try:
                stack.enter_context(filelock.FileLock(self.path / _LOCK, blocking=False))
            except filelock.Timeout:
                stack.pop_all()
                raise UsageError(
                    f"another vecladder command is writing to {self.path}: "
                    "wait for it, or choose another folder"
                ) from None
            self._manifest = self._read_manifest()
            self._refuse_unless_free(self._names)
            for file in (self.path / name for name in self._names if self.owns(name)):
                with _explaining(f"cannot replace {file}"):
                    file.rename(file)  # Windows refuses while a spreadsheet has it open
            self._lock = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.close()

    def write(self, files: Mapping[str, bytes], set_aside: Iterable[str] = ()) -> None:
        """Write `files`, by their names in the folder, after moving `set_aside` to `earlier/`.

        All of them reach the disk before anything is moved or replaced, so a full disk changes
        nothing. A reader finds the old file or the new one, and never a part.
        """
        self._refuse_unless_free(files)
        unverified = [name for name in files if not self._matches_manifest(name)]
        leaving = list(filter(self.owns, dict.fromkeys([*set_aside, *unverified])))
        manifest = dict(self._manifest)
        for name, content in files.items():
            previous = None if name in leaving else self._digest_of(name)
            digests = {_digest(content), previous or _digest(content)}
            manifest[name] = _ManifestEntry(self._kind, sorted(digests))
        parts = {}
        with ExitStack() as staged:
            for name, content in {_MANIFEST: msgspec.json.encode(manifest), **files}.items():
                with _explaining(f"cannot write {self.path / (name if name in files else '')}"):
                    parts[name] = staged.enter_context(_staged(self.path / name, content))
            self._set_aside(leaving)
            for name, part in parts.items():
                with _explaining(f"cannot write {self.path / name}"):
                    part.replace(self.path / name)
                self._manifest = manifest
                self._written.add(name)

    def owns(self, name: str) -> bool:
        """Whether that file exists, as vecladder wrote it for this kind of output."""
        return self._kind_of(name) == self._kind

    def holds(self, name: str, content: bytes) -> bool:
        return self._digest_of(name) == _digest(content)

    def swap_with_earlier(self) -> None:
        """Bring back what was set aside, and put the new files there. It takes no more space."""
        assert self.earlier
        back = [file for file in self.earlier.rglob("*") if file.is_file()]
        with _explaining(f"cannot move the earlier files back from {self.earlier}"):
            new = [name for name in self._written if name == _MANIFEST or self.owns(name)]
            away = {self.earlier / f".{name}": name for name in new}
            for hidden, name in away.items():
                (self.path / name).rename(hidden)
            for file in back:
                if not os.path.lexists(place := self.path / file.relative_to(self.earlier)):
                    file.rename(place)
            for hidden, name in away.items():
                hidden.rename(self.earlier / name)

    def _refuse_unless_free(self, names: Iterable[str]) -> None:
        for name in names:
            file, kind = self.path / name, self._kind_of(name)
            if kind == self._kind or not os.path.lexists(file):
                continue
            if kind:
                why = f"belongs to a {kind}, which this {self._kind} would replace"
            elif name in self._manifest:
                why = "has been changed since vecladder wrote it"
            else:
                why = "was not written by vecladder"
            raise NotOurs(f"{file} {why}: move it away, or choose another folder")

    def _kind_of(self, name: str) -> str | None:
        file = self.path / name
        if file.is_symlink() or not file.is_file():
            return None
        if self._matches_manifest(name):
            return self._manifest[name].kind
        # A results file that differs from the manifest is another run's, which was copied in.
        is_edited = name in self._manifest and name != "results.json"
        return None if is_edited else kind_by_content(self.path, name)

    def _matches_manifest(self, name: str) -> bool:
        return name in self._manifest and self._digest_of(name) in self._manifest[name].digests

    def _digest_of(self, name: str) -> str | None:
        with suppress(OSError):
            return _digest((self.path / name).read_bytes())
        return None

    def _read_manifest(self) -> dict[str, _ManifestEntry]:
        with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
            content = (self.path / _MANIFEST).read_bytes()
            return msgspec.json.decode(content, type=dict[str, _ManifestEntry])
        return {}

    def _set_aside(self, names: list[str]) -> None:
        """The manifest goes with the files, so that their new folder is an output folder too."""
        if not names:
            return
        earlier, written = self.path / EARLIER, (self.path / names[0]).stat().st_mtime
        with _explaining(f"cannot move {self.path / names[0]} to {earlier}"):
            earlier.mkdir(exist_ok=True)
            date = time.strftime("%Y%m%d-%H%M%S-", time.gmtime(written))
            self.earlier = earlier / Path(tempfile.mkdtemp(prefix=date, dir=earlier)).name
            for name in names:
                (self.earlier / name).parent.mkdir(exist_ok=True)
            for name in names:
                (self.path / name).rename(self.earlier / name)
            with suppress(FileNotFoundError):
                (self.path / _MANIFEST).rename(self.earlier / _MANIFEST)

    def _tidy_up(self, made: list[Path]) -> None:
        """A command that wrote nothing leaves nothing."""
        with suppress(OSError):
            if not (self.path / _MANIFEST).exists():
                (self.path / _LOCK).unlink(missing_ok=True)
            for folder in made:
                folder.rmdir()


@contextmanager
def _staged(path: Path, content: bytes) -> Iterator[Path]:
    part = path.with_name(f".{path.name}.part")
    path.parent.mkdir(exist_ok=True)
    try:
        with part.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        yield part
    finally:
        part.unlink(missing_ok=True)


@contextmanager
def _explaining(failure: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CannotWrite(f"{failure}: {error.strerror}") from None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
