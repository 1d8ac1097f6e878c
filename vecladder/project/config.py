"""`[tool.vecladder]` in pyproject.toml. Every pytest run imports this, so it imports little."""

import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

from vecladder.errors import UsageError


@dataclass(frozen=True)
class Project:
    root: Path
    ladders: tuple[Path, ...]
    """Files and folders."""
    name: str = ""

    @property
    def package(self) -> str:
        """What its package is most likely called."""
        return self.name.lower().replace("-", "_")


def find_project(folder: Path | None = None) -> Project | None:
    """The nearest project with the table, from `folder` up to the top of its repository."""
    folder = (folder or Path.cwd()).resolve()
    for root in (folder, *folder.parents):
        if project := read_project(root):
            return project
        if (root / ".git").exists() or root.name == "site-packages":
            break
    return None


def required_project(folder: Path | None = None) -> Project:
    if project := find_project(folder):
        return project
    raise UsageError(
        "no pyproject.toml here names any ladders. Run `vecladder init`, or add:\n\n"
        + table_for("ladders").rstrip()
    )


def table_for(folder: str) -> str:
    return f'[tool.vecladder]\nladders = ["{folder}"]\n'


def read_project(root: Path) -> Project | None:
    file = root / "pyproject.toml"
    if not file.is_file() or b"vecladder" not in (content := file.read_bytes()):
        return None
    try:
        tables = tomllib.loads(content.decode("utf-8-sig"))
    except ValueError as error:
        raise UsageError(f"{file} is not valid TOML: {error}") from None
    name = str(tables.get("project", {}).get("name", ""))
    match tables:
        case {"tool": {"vecladder": {"ladders": [_, *_] as paths, **others}}} if all(
            isinstance(path, str) for path in paths
        ):
            if others:
                key = next(iter(others))
                raise UsageError(f"{file}: [tool.vecladder] takes only ladders, not {key}")
            return Project(root, tuple((root / path).resolve() for path in paths), name)
        case {"tool": {"vecladder": _}}:
            raise UsageError(
                f'{file}: [tool.vecladder] needs a list of files or folders: ladders = ["ladders"]'
            )
    return None


def import_roots(root: Path) -> list[Path]:
    """Where a project keeps its packages: the `src` layout and the flat one."""
    return [folder for folder in (root / "src", root) if folder.is_dir()]


def make_importable(ladder: Path) -> None:
    """Let a ladder import its project's code as it is on disk, installed or not."""
    if project := find_project(ladder.parent):
        sys.path[:0] = [str(f) for f in import_roots(project.root) if str(f) not in sys.path]
