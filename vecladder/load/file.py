"""From a ladder file to a `Ladder`."""

import ast
import importlib
import importlib.util
import inspect
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from vecladder.errors import UsageError, user_traceback
from vecladder.load.constants import checked_grid, read_constants
from vecladder.load.ladder import Ladder, Rung
from vecladder.load.rungs import declared_rungs, undeclared_rungs
from vecladder.project.config import make_importable
from vecladder.settings import Settings, checked_sizes


def load_ladder(file: Path, settings: Settings | None = None, fewest_rungs: int = 2) -> Ladder:
    settings = settings or Settings()
    tree = _parse(file)
    module = _import(file.resolve())
    if not callable(setup := getattr(module, "setup", None)):
        raise UsageError(f"{file} has no setup(n, rng) that returns the arguments at size n")
    grid = checked_grid(getattr(module, "PARAMS", None), setup)
    ladder = Ladder(file.stem, setup, {}, inspect.getdoc(module) or "", grid=grid)
    ladder = ladder.with_params(settings.params)
    if hasattr(module, "SIZES"):
        ladder.sizes = checked_sizes(module.SIZES, "SIZES")
    if hasattr(module, "__all__"):
        names = declared_rungs(module)
    else:
        sizes = (*(settings.sizes or ()), *(ladder.sizes or ()))
        names = undeclared_rungs(module, tree, ladder, sizes)
    if len(names) < fewest_rungs:
        needed = "two functions that take setup's arguments, the reference and a rewrite of it"
        raise UsageError(
            f"{file} needs {needed if fewest_rungs > 1 else 'a function of setup’s arguments'}, "
            f"and has {f'only {names[0]}' if names else 'none'}"
            + "".join(f"\n{note}" for note in ladder.notes)
        )
    ladder.rungs = {name: Rung(name, getattr(module, name)) for name in names}
    read_constants(vars(module), ladder)
    return ladder


def _parse(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes(), str(file))
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from None
    except SyntaxError as error:
        raise UsageError(f"syntax error in {file}, line {error.lineno}: {error.msg}") from None
    except ValueError as error:
        raise UsageError(f"{file} is not Python source: {error}") from None


def _import(file: Path) -> ModuleType:
    """Import it as its author would: beside its siblings, or as part of its package."""
    make_importable(file)
    root, parts = file.parent, [file.stem]
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root, parts = root.parent, [root.name, *parts]
    if len(parts) > 1:
        sys.path.append(str(file.parent))
    if str(root) not in sys.path:
        sys.path.insert(0, str(root))
    name = ".".join(parts).replace(file.stem, file.stem.replace(".", "_"))
    if name in sys.modules and len(parts) == 1:  # a file called random.py, say
        name += "_ladder"
    try:
        if len(parts) > 1 and file.suffix == ".py" and file.stem.isidentifier():
            module = importlib.import_module(name)
            if Path(str(module.__file__)).resolve() == file:
                return module
        loader = SourceFileLoader(name, str(file))
        spec = importlib.util.spec_from_file_location(name, file, loader=loader)
        assert spec is not None
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise UsageError(f"importing {file.name} failed:\n{user_traceback(error)}") from None
    return module
