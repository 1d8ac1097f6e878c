"""Running the working tree's ladder on another version of the project.

Most ladders only call the project's package, and the same file then serves every version. But a
ladder may itself be the code under test, as the built-in ones are. Then each version runs its own
copy of the file, on the working tree's input.
"""

import ast
import io
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from vecladder.project.config import Project
from vecladder.project.imports import Version, file_of
from vecladder.results.model import Parameter, params_label


def ladder_name(file: Path, all_files: Iterable[Path], project: Project) -> str:
    """Its file's name, or its path in the project if another has that name too."""
    if any(other.stem == file.stem and other != file for other in all_files):
        return Path(os.path.relpath(file, project.root)).with_suffix("").as_posix()
    return file.stem


def label(name: str, params: Mapping[str, Parameter]) -> str:
    """Such as `distances[d=2, dtype=float32]`."""
    return f"{name}[{params_label(params)}]" if params else name


def ladder_home(ladder: Path, working: Version) -> Path:
    """The ladder with its helpers: its outermost package, or else its folder."""
    home = ladder.parent
    while (home / "__init__.py").is_file() and (home.parent / "__init__.py").is_file():
        home = home.parent
    return ladder if any(root.is_relative_to(home) for root in working.roots) else home


def is_code_under_test(ladder: Path, project: Project, working: Version) -> bool:
    """Whether it lies in the project's package, or imports nothing from the project."""
    home = ladder_home(ladder, working)
    if not working.contains(ladder):
        return False
    if (home / "__init__.py").is_file() and (
        home.name == project.package or home.parent == project.root / "src"
    ):
        return True
    names = {name.partition(".")[0] for name in imported_names(ladder.read_bytes())}
    places = (_place(name, working) for name in names - {"", "vecladder"})
    return not any(place and not place.is_relative_to(home) for place in places)


def runnable_copies(
    ladder: Path, is_code: bool, working: Version, other: Version
) -> list[tuple[Path, Version]]:
    """The copies of the ladder that `other` could run, the preferred one first.

    The version's own copy is the fallback for when the working tree's needs something newer.
    """
    shared = [(ladder, replace(other, shared=ladder_home(ladder, working)))]
    has_own = working.contains(ladder) and other.counterpart(ladder).is_file()
    own = [(other.counterpart(ladder), other)] if has_own else []
    return own if is_code and own else shared + own


def imported_names(source: bytes, package: str = "") -> Iterator[str]:
    """Every dotted name that the source may import. Relative ones start from `package`."""
    with suppress(SyntaxError, ValueError):  # running it will show the failure
        nodes: list[ast.AST] = [ast.parse(source)]
        for node in nodes:  # most nodes are expressions, which hold no import
            nodes += (each for each in ast.iter_child_nodes(node) if not isinstance(each, ast.expr))
            match node:
                case ast.Import(names=names):
                    yield from (alias.name for alias in names)
                case ast.ImportFrom(module=module, names=names, level=level):
                    above = package.rsplit(".", level - 1)[:1] if level else []
                    origin = ".".join([*above, *filter(None, [module])])
                    yield from (origin, *(f"{origin}.{alias.name}" for alias in names))


def _place(name: str, working: Version) -> Path | None:
    """Where the project has a top-level module of this name."""
    if name in sys.stdlib_module_names:
        return None
    places = [root / entry for root in working.roots for entry in (name, f"{name}.py")]
    with suppress(ImportError, ValueError):
        if (spec := find_spec(name)) and spec.origin:  # an editable install may be anywhere
            places.append(Path(spec.origin).resolve())
    return next((place for place in places if place.exists() and working.contains(place)), None)


def pickled_arguments(arguments: tuple[Any, ...], working: Version) -> bytes | None:
    """The arguments, pickled for another version. None if that is not possible.

    That includes objects of the project's own classes, which differ from version to version.
    """

    class Pickler(pickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            file = file_of(sys.modules.get(str(getattr(value, "__module__", ""))))
            if file and working.contains(file):
                raise pickle.PicklingError
            return NotImplemented

    with suppress(Exception):  # what refuses to be pickled raises what it likes
        Pickler(content := io.BytesIO()).dump(arguments)
        return content.getvalue()
    return None


def save_arguments(arguments: tuple[Any, ...], working: Version) -> Path | None:
    """A new file for `setup_from`. None if another version cannot be given these arguments."""
    if not (content := pickled_arguments(arguments, working)):
        return None
    with tempfile.NamedTemporaryFile(dir=working.scratch, delete=False) as file:
        file.write(content)
    return Path(file.name)


def setup_from(file: Path) -> Callable[[int], tuple[Any, ...]]:
    """A `setup` that returns the pickled arguments in this file."""
    return lambda n: pickle.loads(file.read_bytes())
