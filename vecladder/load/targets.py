"""From what the user typed to ladder files. Nothing is imported here."""

import ast
from collections.abc import Iterable
from pathlib import Path

from vecladder.errors import UsageError
from vecladder.project.config import Project, find_project

# Found without importing it: the gate must be free to import another commit's.
BUILT_IN = Path(__file__).resolve().parents[2] / "impls"
_HEADLINE = BUILT_IN / "mixture" / "e_step.py"


def built_in_files() -> list[Path]:
    """Every public module of every family under `impls`, the E-step first."""
    return sorted(BUILT_IN.glob("[!_]*/[!_.]*.py"), key=lambda file: (file != _HEADLINE, file))


def is_built_in(file: Path) -> bool:
    return file.resolve().is_relative_to(BUILT_IN)


def ladder_files(targets: Iterable[str]) -> list[Path]:
    """The files that names, families, paths and folders stand for.

    With no target they are the ladders of the project in the current folder, or outside a
    project the built-in ones.
    """
    found = {file.resolve(): file for target in targets for file in _expand(target)}
    return list(found.values()) or _own_files() or built_in_files()


def project_files(project: Project) -> list[Path]:
    """The ladders that a project lists, which may be none."""
    found = [
        file
        for path in project.ladders
        for file in ([path] if path.is_file() else _ladders_under(path))
    ]
    return sorted(dict.fromkeys(found), key=lambda file: file != _HEADLINE)


def required_files(project: Project) -> list[Path]:
    where = f"[tool.vecladder] in {project.root / 'pyproject.toml'}"
    if missing := [path for path in project.ladders if not path.exists()]:
        raise UsageError(f"{where} lists {missing[0]}, which does not exist")
    if files := project_files(project):
        return files
    raise UsageError(f"no Python file that {where} lists defines setup(n, rng)")


def files_named(target: str, files: list[Path], root: Path) -> list[Path]:
    """Those that have this name, or are in a folder of this name below `root`."""
    return [file for file in files if target in (file.stem, *file.parent.parts[len(root.parts) :])]


def _own_files() -> list[Path]:
    project, here = find_project(), Path.cwd().resolve()
    files = required_files(project) if project else []
    return [file.relative_to(here) if file.is_relative_to(here) else file for file in files]


def _expand(target: str) -> list[Path]:
    path = Path(target)
    if path.is_file():
        return [path]
    project = find_project()
    own = files_named(target, project_files(project), project.root) if project else []
    # A folder of the same name is ./regression, so that a name means the same everywhere.
    if named := own or files_named(target, built_in_files(), BUILT_IN):
        return named
    if not path.is_dir():
        raise UsageError(
            f"{target} is not a file, a folder or a built-in ladder (see `vecladder list`)"
        )
    if ladders := _ladders_under(path):
        return ladders
    raise UsageError(f"no Python file in {target} defines setup(n, rng)")


def _ladders_under(folder: Path) -> list[Path]:
    found = []
    for entry in sorted(folder.glob("[!_.]*")):
        if entry.is_dir() and not entry.is_symlink() and not (entry / "pyvenv.cfg").exists():
            found += _ladders_under(entry)
        elif entry.suffix == ".py" and entry.is_file() and _may_be_ladder(entry):
            found.append(entry)
    return found


def _may_be_ladder(file: Path) -> bool:
    """A file with no `setup` is somebody's helper. One that cannot be read must be reported."""
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return b"setup" in file.read_bytes()
    except OSError:
        return True
    for statement in tree.body:
        match statement:
            case ast.FunctionDef(name="setup", args=ast.arguments(args=[_, *_])):
                return True
            case ast.Assign(targets=[ast.Name(id="setup")]):
                return True
            case ast.ImportFrom(module=origin, names=names) if origin != "setuptools":
                if any((alias.asname or alias.name) == "setup" for alias in names):
                    return True
    return False
