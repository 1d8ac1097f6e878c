"""Which commits changed the code that a ladder runs, read from git and never imported."""

import ast
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path, PurePosixPath

from vecladder.git import git
from vecladder.project.ladders import imported_names
from vecladder.project.versions import COMPILED_SOURCES

_BUILD_FILES = {"setup.py", "meson.build", "CMakeLists.txt", "Cargo.toml"}


def changes(top: Path, ladders: Mapping[Path, bool]) -> Iterator[tuple[str, list[Path]]]:
    """Each commit that changed any of the ladders, with those ladders. The newest comes first.

    `ladders` says of each file whether it is itself the code under test.
    """
    newer = ""
    after: dict[Path, set[str]] = {}
    for commit in [*git(top, "rev-list", "--first-parent", "HEAD").split(), ""]:
        tree = _Tree(top, commit)
        before = {ladder: tree.code_of(ladder, is_code) for ladder, is_code in ladders.items()}
        if changed := [ladder for ladder, code in after.items() if code and code != before[ladder]]:
            yield newer, changed
        newer, after = commit, before


class _Tree:
    def __init__(self, top: Path, commit: str) -> None:
        self._top = top
        listed = git(top, "ls-tree", "-rz", commit).split("\0")[:-1] if commit else []
        entries = (entry.split("\t", 1) for entry in listed)
        self._blobs = {PurePosixPath(name): about.split()[-1] for about, name in entries}
        self._names = {file: self._module_name(file) for file in self._blobs}
        self._modules: dict[str, list[PurePosixPath]] = {}
        for file, name in self._names.items():
            self._modules.setdefault(name, []).append(file)

    def code_of(self, ladder: Path, is_code: bool) -> set[str]:
        """What the ladder may run, less comments and docstrings. Empty if there is nothing."""
        if is_code:
            file = PurePosixPath(ladder.relative_to(self._top).as_posix())
            files = self._reached_from(file) if file in self._blobs else []
        else:  # a package may import anything of its own, in ways that no reading shows
            wanted = {part for name in imported_names(ladder.read_bytes()) for part in _parts(name)}
            files = self._with_packages_imported(wanted)
        if files:
            files += [
                file
                for file in self._blobs
                if file.suffix.lower() in COMPILED_SOURCES or file.name in _BUILD_FILES
            ]
        return {f"{self._names[file]} {self._content(file)}" for file in files}

    def _reached_from(self, start: PurePosixPath) -> list[PurePosixPath]:
        reached = [start]
        for file in reached:
            names = {name for full in self._imports(file) for name in _parts(full)}
            imported = {found for name in names for found in self._modules.get(name, ())}
            reached += imported - {*reached}
        return reached

    def _with_packages_imported(self, wanted: set[str]) -> list[PurePosixPath]:
        reached: list[PurePosixPath] = []
        while new := [
            file
            for file in self._blobs.keys() - reached
            if wanted & {self._names[file].partition(".")[0], *file.parent.parts}
        ]:
            reached += new
            wanted = {name.partition(".")[0] for file in new for name in self._imports(file)}
        return reached

    def _module_name(self, file: PurePosixPath) -> str:
        """A package's data files count as part of its `__init__`."""
        parts = [file.stem] if file.suffix == ".py" and file.stem != "__init__" else []
        for folder in file.parents[:-1]:
            if folder / "__init__.py" not in self._blobs:
                break
            parts.insert(0, folder.name)
        return ".".join(parts)

    def _imports(self, file: PurePosixPath) -> tuple[str, ...]:
        if file.suffix != ".py":
            return ()
        name = self._names[file]
        package = name if file.stem == "__init__" else name.rpartition(".")[0]
        return _imports(self._top, self._blobs[file], package)

    def _content(self, file: PurePosixPath) -> object:
        return _code(self._top, self._blobs[file]) if file.suffix == ".py" else self._blobs[file]


def _parts(name: str) -> list[str]:
    """Importing a.b runs a too."""
    parts = name.split(".")
    return [".".join(parts[: count + 1]) for count in range(len(parts)) if parts[0]]


@cache
def _source(top: Path, blob: str) -> bytes:
    return git(top, "cat-file", "blob", blob).encode(errors="surrogateescape")


@cache
def _imports(top: Path, blob: str, package: str) -> tuple[str, ...]:
    return tuple(imported_names(_source(top, blob), package))


@cache
def _code(top: Path, blob: str) -> object:
    try:
        tree = ast.parse(_source(top, blob))
    except (SyntaxError, ValueError):
        return blob  # running it will show the failure
    for node in ast.walk(tree):
        match node:
            case ast.Expr(value=ast.Constant(value=str()) as docstring):
                docstring.value = ""
    return hash(ast.dump(tree))
