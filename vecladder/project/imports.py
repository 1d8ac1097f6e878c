"""Making a process import one version of the project, however the project is installed.

`sys.path` alone cannot: an editable install has a finder of its own, a ladder may put its parent
folder first, and a module that an old commit lacks would be found in the working tree.
"""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType


@dataclass(frozen=True)
class Version:
    """The project's code at one commit, or as it is on disk."""

    working_tree: Path
    tree: Path
    """Where this version's files are: `working_tree`, or a copy of a commit."""
    roots: tuple[Path, ...]
    """The folders that hold its packages."""
    scratch: Path
    """A temporary folder for what is built or compiled from it."""
    shared: Path | None = None
    """A ladder's file or folder that every version takes from the working tree."""

    def counterpart(self, path: Path) -> Path:
        """This version's copy of a path in the working tree."""
        return self.tree / path.relative_to(self.working_tree)

    def environment(self) -> dict[str, str]:
        # Numba's cache does not notice a callee that changed in another file.
        return {"NUMBA_CACHE_DIR": str(self.scratch / "numba")}

    def activate(self) -> None:
        """Call it before anything of the project is imported."""
        sys.meta_path.insert(0, _Finder(self))
        sys.dont_write_bytecode = True  # the working tree is only read
        # Processes that a rung starts have no finder, so the path is set too. The working tree is
        # listed last, so that code which adds it when it is missing does not put it first.
        first = [str(root) for root in self.roots]
        last = [
            str(self.working_tree / root.relative_to(self.tree))
            for root in self.roots
            if root.is_relative_to(self.tree)
        ]
        sys.path[:] = dict.fromkeys([*first, *sys.path, *last])
        inherited = filter(None, [os.environ.get("PYTHONPATH")])
        os.environ["PYTHONPATH"] = os.pathsep.join([*first, *inherited])

    def contains(self, path: Path) -> bool:
        """Whether that is a file of this version."""
        return _within(path, self.tree) or _within(path, self.scratch)

    def must_replace(self, path: Path) -> bool:
        """Whether that is the working tree's file, where this version's is wanted."""
        shared = self.shared and path.is_relative_to(self.shared)
        return _within(path, self.working_tree) and not shared and not self.contains(path)

    def imported(self) -> tuple[list[Path], list[Path]]:
        """The project's files that this process imported: this version's, and all others."""
        own, foreign = [], []
        for name, module in list(sys.modules.items()):
            top = name.partition(".")[0]
            if top in ("vecladder", "__main__", "__mp_main__", *sys.stdlib_module_names):
                continue
            if not (file := file_of(module)) or (self.shared and file.is_relative_to(self.shared)):
                continue
            if self.contains(file):
                own.append(file)
            elif self.must_replace(file) or (name == top and _in_roots(name, self.roots)):
                foreign.append(file)
        return own, foreign


def file_of(module: ModuleType | None) -> Path | None:
    file = getattr(module, "__dict__", {}).get("__file__")  # getattr would load a lazy module
    return Path(os.path.normpath(file)) if isinstance(file, str) else None


def _within(path: Path, folder: Path) -> bool:
    """A virtual environment inside the folder is no part of it."""
    return path.is_relative_to(folder) and "site-packages" not in path.parts[len(folder.parts) :]


def _in_roots(name: str, roots: Sequence[Path]) -> ModuleSpec | None:
    spec = PathFinder.find_spec(name, [str(root) for root in roots])
    return spec if spec and spec.origin else None  # without an origin, it is just some folder


class _Finder:
    """Finds the project's modules in one version, before any other finder is asked."""

    def __init__(self, version: Version) -> None:
        self._version = version
        self._packages: set[str] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if path and name.partition(".")[0] in self._packages:
            spec = PathFinder.find_spec(name, path) or _missing(name)
        elif path is None and name not in sys.stdlib_module_names:
            if not (found := self._top_level(name)):
                return None
            spec = found
            self._packages.add(name)
        else:
            return None
        if isinstance(spec.loader, SourceFileLoader):
            spec.loader = _FromSource(name, spec.loader.path)
        return spec

    def _top_level(self, name: str) -> ModuleSpec | None:
        version, roots = self._version, self._version.roots
        if (
            (shared := version.shared)
            and shared.name == name
            and (shared / "__init__.py").is_file()
        ):
            roots = (shared.parent,)
        if spec := _in_roots(name, roots):
            return spec
        # An editable install may lead anywhere in the working tree. That place is translated.
        others = (f for f in sys.meta_path if f is not self and hasattr(f, "find_spec"))
        usual = next(filter(None, (finder.find_spec(name, None, None) for finder in others)), None)
        if not usual:
            return None
        places = [usual.origin] if usual.origin else usual.submodule_search_locations or []
        paths = [Path(place).resolve() for place in places if Path(place).is_absolute()]
        if not any(_within(path, version.working_tree) for path in paths):
            return None
        paths = [
            version.counterpart(path) if version.must_replace(path) else path for path in paths
        ]
        if not usual.origin:
            usual.submodule_search_locations = [*map(str, dict.fromkeys(paths))]
            return usual
        return spec_from_file_location(name, paths[0]) if paths[0].is_file() else _missing(name)


def _missing(name: str) -> ModuleSpec:
    raise ModuleNotFoundError(f"No module named {name!r}", name=name)


class _FromSource(SourceFileLoader):
    """Ignores bytecode, which Python reuses after an edit that keeps the size and the second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)
