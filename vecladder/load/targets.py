"""From what the user typed to ladder files. Nothing is imported here."""

import ast
from collections.abc import Iterable
from pathlib import Path

import impls
from vecladder.errors import UsageError

BUILT_IN = Path(impls.__file__).resolve().parent
_HEADLINE = "e_step"


def built_in_files() -> list[Path]:
    """Every public module of every family under `impls`, the E-step first."""
    return sorted(BUILT_IN.glob("[!_]*/[!_.]*.py"), key=lambda file: (file.stem != _HEADLINE, file))


def is_built_in(file: Path) -> bool:
    return file.resolve().is_relative_to(BUILT_IN)


def ladder_files(targets: Iterable[str]) -> list[Path]:
    """The files that built-in names, families, paths and folders stand for; all if none."""
    found = {file.resolve(): file for target in targets for file in _expand(target)}
    return list(found.values()) or built_in_files()


def _expand(target: str) -> list[Path]:
    path = Path(target)
    if path.is_file():
        return [path]
    # A folder of the same name is ./regression, so that a name means the same everywhere.
    if named := [file for file in built_in_files() if target in (file.stem, file.parent.name)]:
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
