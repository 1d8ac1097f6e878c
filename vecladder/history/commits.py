"""Which commits changed the code that a ladder runs. That code is read from git, not imported."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path
from posixpath import basename, dirname, splitext

from vecladder.git import git, read_blobs
from vecladder.project.ladders import imported_names
from vecladder.project.versions import COMPILED_SOURCES

_BUILD_FILES = {"setup.py", "meson.build", "CMakeLists.txt", "Cargo.toml"}
_COMMITS_A_CALL = 500


@dataclass(frozen=True)
class _File:
    path: str
    module: str
    """A package's data files count as part of its `__init__`."""
    blob: str


@dataclass(frozen=True)
class _Dependencies:
    """The files that a ladder may run at one commit."""

    files: set[_File]
    names: set[str]
    """The parts of every name that they import, whether or not this commit has such a module."""

    def may_include(self, path: str) -> bool:
        """Whether a change to this path could alter them. Most commits are ruled out by this."""
        return _affects_the_build(path) or not self.names.isdisjoint(splitext(path)[0].split("/"))


def changes(top: Path, ladders: Mapping[Path, bool]) -> Iterator[tuple[str, list[Path]]]:
    """Each commit that changed any of the ladders, with those ladders. The newest comes first.

    `ladders` says of each file whether it is itself the code under test.
    """
    sources = _Sources(top)
    tree = _Tree(top, "HEAD", sources)
    after = {ladder: tree.dependencies(ladder, is_code) for ladder, is_code in ladders.items()}
    for commit, parent, paths in _changed_paths(top):
        if touched := [ladder for ladder in after if any(map(after[ladder].may_include, paths))]:
            tree = _Tree(top, parent, sources)
            before = {ladder: tree.dependencies(ladder, ladders[ladder]) for ladder in touched}
            changed = [
                ladder
                for ladder in touched
                if after[ladder].files and sources.differ(before[ladder].files, after[ladder].files)
            ]
            if changed:
                yield commit, changed
            after |= before


def _changed_paths(top: Path) -> Iterator[tuple[str, str, list[str]]]:
    """Each commit from HEAD back, its first parent ("" for the oldest), and the paths changed."""
    pairs = list(pairwise([*git(top, "rev-list", "--first-parent", "HEAD", "--").split(), ""]))
    options = ["--stdin", "-r", "-z", "--name-only", "--root", "--always"]
    for start in range(0, len(pairs), _COMMITS_A_CALL):
        parents = dict(pairs[start : start + _COMMITS_A_CALL])
        request = "".join(f"{commit} {parent}".strip() + "\n" for commit, parent in parents.items())
        paths: dict[str, list[str]] = {}
        for entry in git(top, "diff-tree", *options, stdin=request).split("\0")[:-1]:
            if entry in parents:
                paths[entry] = current = []
            else:
                current.append(entry)
        yield from ((commit, parent, paths[commit]) for commit, parent in parents.items())


class _Sources:
    """What the repository's Python files import and do. Each version of one is parsed once."""

    def __init__(self, top: Path) -> None:
        self._top = top
        self._imports: dict[_File, set[str]] = {}
        self._code: dict[_File, object] = {}

    def imports(self, files: set[_File]) -> set[str]:
        for file, source in self._read(files - self._imports.keys()):
            package = file.module.rpartition(".")[0]
            is_package = basename(file.path) == "__init__.py"
            names = imported_names(source, file.module if is_package else package)
            self._imports[file] = _with_parents(names)
        return {name for file in files for name in self._imports.get(file, ())}

    def differ(self, one: set[_File], other: set[_File]) -> bool:
        """Comments, docstrings and the folder that a package lies in make no difference."""
        for file, source in self._read((one ^ other) - self._code.keys()):
            self._code[file] = _without_docstrings(source)
        left, right = (
            {(file.module, self._code.get(file, file.blob)) for file in files}
            for files in (one - other, other - one)
        )
        return left != right

    def _read(self, files: Iterable[_File]) -> Iterable[tuple[_File, bytes]]:
        python = [file for file in files if file.path.endswith(".py")]
        return zip(python, read_blobs(self._top, [file.blob for file in python]), strict=True)


class _Tree:
    """The files of one commit."""

    def __init__(self, top: Path, commit: str, sources: _Sources) -> None:
        self._top, self._sources = top, sources
        listed = git(top, "ls-tree", "-rz", commit).split("\0")[:-1] if commit else []
        blobs = {  # a submodule stands for all the files in its folder
            path + ("/" if " commit " in about else ""): about.split()[-1]
            for about, path in (entry.split("\t", 1) for entry in listed)
        }

        @cache
        def package_of(folder: str) -> tuple[str, ...]:
            is_package = folder and f"{folder}/__init__.py" in blobs
            return (*package_of(dirname(folder)), basename(folder)) if is_package else ()

        self._files: dict[str, _File] = {}
        self._by_module: dict[str, list[_File]] = defaultdict(list)
        self._by_package: dict[str, list[_File]] = defaultdict(list)
        for path, blob in blobs.items():
            *folders, name = path.split("/")
            is_module = name.endswith(".py") and name != "__init__.py"
            parts = (*package_of("/".join(folders)), *([name[:-3]] if is_module else []))
            self._files[path] = file = _File(path, ".".join(parts), blob)
            self._by_module[file.module].append(file)
            for package in {*parts[:1], *folders}:  # a folder may be a namespace package
                self._by_package[package].append(file)
        self._build_files = {file for path, file in self._files.items() if _affects_the_build(path)}
        self._whole_packages = cache(lambda names: self._follow(set(), names, self._by_package))

    def dependencies(self, ladder: Path, is_code: bool) -> _Dependencies:
        if is_code:
            file = self._files.get(ladder.relative_to(self._top).as_posix())
            found = self._follow({file} if file else set(), frozenset(), self._by_module)
            return _Dependencies(found.files, found.names | {ladder.stem})
        # The whole of each package counts: it may load its own files in ways that no import shows.
        names = _with_parents(imported_names(ladder.read_bytes()))
        return self._whole_packages(frozenset(name for name in names if "." not in name))

    def _follow(
        self, start: set[_File], names: frozenset[str], index: Mapping[str, list[_File]]
    ) -> _Dependencies:
        """The files that `start` and `names` lead to, through any chain of imports."""
        files, imported = set(start), self._sources.imports(start) | names
        while new := {file for name in imported for file in index.get(name, ())} - files:
            files |= new
            imported |= self._sources.imports(new)
        parts = {part for name in imported for part in name.split(".")}
        return _Dependencies(files | self._build_files if files else files, parts)


def _affects_the_build(path: str) -> bool:
    return splitext(path)[1].lower() in COMPILED_SOURCES or basename(path) in _BUILD_FILES


def _with_parents(names: Iterable[str]) -> set[str]:
    """Importing a.b runs a too."""
    absolute = (name.split(".") for name in names if name and not name.startswith("."))
    return {parent for parts in absolute for parent in accumulate(parts, "{}.{}".format)}


def _without_docstrings(source: bytes) -> int:
    """A hash of what the source does."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return hash(source)  # running it will show the failure
    for node in ast.walk(tree):
        match node:
            case ast.Expr(value=ast.Constant(value=str()) as docstring):
                docstring.value = ""
    return hash(ast.dump(tree))
