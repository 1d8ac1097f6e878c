"""What `vecladder init` does. It adds files and a table, and replaces nothing."""

import json
import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vecladder.errors import UsageError
from vecladder.git import top_level
from vecladder.load.targets import project_files
from vecladder.project.config import Project, find_project, required_project, table_for

_SUITE = "benchmarks/asv_suite"
_FIRST_LADDER = '''"""The sum of squares. Replace it with a function of your project's.

Import that function here, and let a rung call it. The first rung is the reference: the others
must give its result.
"""

import numpy as np

__all__ = ["loop", "vectorized"]
SIZES = (100, 10_000)


def setup(n, rng):
    return (rng.normal(size=n),)


def loop(x):
    total = 0.0
    for value in x:
        total += value * value
    return total


def vectorized(x):
    return np.sum(x * x)
'''


def set_up(folder: Path) -> Iterator[str]:
    """Yields a line about each file, as it is written."""
    top = top_level(folder)
    if not (project := find_project(folder)):
        above = (root for root in (folder, *folder.parents) if root.is_relative_to(top))
        root = next((root for root in above if (root / "pyproject.toml").is_file()), folder)
        yield _add_table(root / "pyproject.toml")
        project = required_project(root)
    if not project_files(project):
        first = project.ladders[0]
        yield _add(first if first.suffix == ".py" else first / "sum_of_squares.py", _FIRST_LADDER)
    yield from _set_up_asv(project, top)
    yield "Next: vecladder check, pytest, vecladder gate HEAD, vecladder history"


def _set_up_asv(project: Project, top: Path) -> Iterator[str]:
    if existing := next(project.root.glob("asv.conf.json*"), None):
        yield f"kept   {_shown(existing)}"
        if b"vecladder.history.plugin" not in existing.read_bytes():
            yield "       `asv run` goes on timing its benchmarks; `vecladder history` needs none"
            return
    else:
        conf = {
            "version": 1,
            "project": project.name or project.root.name,
            "repo": Path(os.path.relpath(top, project.root)).as_posix(),
            "branches": ["HEAD"],
            "plugins": [".vecladder.history.plugin"],
            "environment_type": "vecladder",
            "benchmark_dir": _SUITE,
            **{f"{kind}_dir": f".asv/{kind}" for kind in ("env", "results", "html")},
        }
        yield _add(project.root / "asv.conf.json", json.dumps(conf, indent=4) + "\n")
    for file in sorted(Path(__file__).with_name("asv_suite").glob("*.py")):
        yield _add(project.root / _SUITE / file.name, file.read_text(encoding="utf-8"))


def _add(file: Path, text: str) -> str:
    if os.path.lexists(file):
        return f"kept   {_shown(file)}"
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("x", encoding="utf-8") as new:
        new.write(text)
    return f"wrote  {_shown(file)}"


def _shown(file: Path) -> str:
    # Unresolved, a mapped drive on Windows would count as another drive than the file's.
    return os.path.relpath(file, Path.cwd().resolve())


def _add_table(file: Path) -> str:
    if not file.exists():
        return _add(file, table_for("ladders"))
    content = file.read_bytes()
    try:
        tables = tomllib.loads(content.decode("utf-8-sig"))
        folder = (
            "benchmarks/ladders"
            if _second_folder_breaks_the_build(file.parent, tables)
            else "ladders"
        )
        table = ("\n" if content.endswith(b"\n") else "\n\n") + table_for(folder)
        added = table.replace("\n", "\r\n" if b"\r\n" in content else "\n").encode()
        tomllib.loads((content + added).decode("utf-8-sig"))
    except ValueError as error:
        raise UsageError(f"cannot add [tool.vecladder] to {file}: {error}") from None
    with file.open("ab") as appended:
        appended.write(added)
    return f"added  [tool.vecladder] to {_shown(file)}"


def _second_folder_breaks_the_build(root: Path, tables: dict[str, Any]) -> bool:
    """When setuptools has to guess the package of a flat layout, it refuses a second folder."""
    backend = tables.get("build-system", {}).get("build-backend", "setuptools")
    listed = {"packages", "py-modules"} & set(tables.get("tool", {}).get("setuptools", ()))
    return (
        "project" in tables
        and backend.startswith("setuptools")
        and not listed
        and not (root / "src").is_dir()
    )
