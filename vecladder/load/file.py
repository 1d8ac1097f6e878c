"""Importing a ladder file, and telling its rungs from everything else in it."""

import ast
import functools
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Mapping
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from vecladder.errors import UsageError, user_traceback
from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Function, Ladder, Rung, can_take, plain_function
from vecladder.settings import Settings, checked_sizes, checked_tolerance

_SIZES_TO_COUNT_ARGUMENTS = (8, 64, 100, 1, 1000, 1024, 10_000)


def load_ladder(file: Path, settings: Settings | None = None) -> Ladder:
    settings = settings or Settings()
    sizes = settings.sizes or ()
    tree = _parse(file)
    module = _import(file.resolve())
    if not callable(setup := getattr(module, "setup", None)):
        raise UsageError(f"{file} has no setup(n, rng) that returns the arguments at size n")
    ladder = Ladder(file.stem, setup, {}, doc=inspect.getdoc(module) or "")
    ladder.grid = {name: list(values) for name, values in getattr(module, "PARAMS", {}).items()}
    if ladder.grid:
        ladder.params = {k: settings.params.get(k, values[0]) for k, values in ladder.grid.items()}
        ladder.setup = functools.partial(setup, **ladder.params)
    if hasattr(module, "SIZES"):
        ladder.sizes = checked_sizes(module.SIZES, "SIZES")
    if hasattr(module, "__all__"):
        names = _declared_rungs(module)
    else:
        names = _guessed_rungs(module, tree, ladder, (*sizes, *(ladder.sizes or ())))
    if len(names) < 2:
        raise UsageError(
            f"{file} needs two functions that take setup's arguments, the reference and a rewrite "
            f"of it, and has {f'only {names[0]}' if names else 'none'}"
            + "".join(f"\n{note}" for note in ladder.notes)
        )
    prepare, tuned = _table(module, "PREPARE", names), getattr(module, "HAND_TUNED", ())
    ladder.rungs = {
        name: Rung(name, getattr(module, name), prepare.get(name), name in tuned) for name in names
    }
    _read_constants(module, ladder)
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


def _declared_rungs(module: ModuleType) -> list[str]:
    declared = module.__all__
    if not isinstance(declared, list | tuple) or not all(isinstance(n, str) for n in declared):
        raise UsageError("__all__ must list the rungs' names as strings, the reference first")
    for name in declared:
        if not callable(getattr(module, name, None)):
            raise UsageError(f"__all__ names {name}, which is not a function in the file")
    return [name for name in dict.fromkeys(declared) if name != "setup"]


def _guessed_rungs(
    module: ModuleType, tree: ast.Module, ladder: Ladder, sizes: tuple[int, ...]
) -> list[str]:
    uses = _names_used_by_functions(tree)
    count = _argument_count(ladder.setup, sizes)
    names: list[str] = []
    for name, value in vars(module).items():
        own = name in uses or getattr(plain_function(value), "__module__", "") == module.__name__
        if not own or not callable(value) or inspect.isclass(value):
            continue
        if name in ("setup", "main") or name.startswith(("_", "test_")):
            continue
        if name in uses.get("setup", ()):
            ladder.notes.append(f"{name} is not a rung: setup calls it")
        elif not can_take(value, count):
            ladder.notes.append(f"{name} is not a rung: it cannot take setup's {count} argument(s)")
        else:
            names.append(name)
    reporters = [name for name in names if name in _functions_that_only_report(tree)]
    if len(names) - len(reporters) >= 2:
        ladder.notes += [f"{name} is not a rung: it only prints or plots" for name in reporters]
        names = [name for name in names if name not in reporters]
    if len(names) > 2:
        for name in [name for name in names[1:] if name in uses.get(names[0], ())]:
            ladder.notes.append(f"{name} is not a rung: the reference calls it")
            names.remove(name)
    if len(names) > 2:
        called = {used for name in names for used in uses.get(name, ())}
        ladder.maybe_helpers = [name for name in names if name in called]
    return names


def _names_used_by_functions(tree: ast.Module) -> dict[str, set[str]]:
    """For each top-level function, the other names it reads, itself or through functions."""
    uses: dict[str, set[str]] = {}
    for function in tree.body:
        if isinstance(function, ast.FunctionDef):
            nodes = list(ast.walk(function))
            names = [node for node in nodes if isinstance(node, ast.Name)]
            local = {node.id for node in names if isinstance(node.ctx, ast.Store)}
            local |= {node.arg for node in nodes if isinstance(node, ast.arg)}
            uses[function.name] = {node.id for node in names} - local
    for through in uses:
        for used in uses.values():
            if through in used:
                used |= uses[through]
    return {name: used - {name} for name, used in uses.items()}


def _functions_that_only_report(tree: ast.Module) -> set[str]:
    """Those that print, plot or assert, and neither return a value nor store into anything."""
    found = set()
    for function in tree.body:
        if isinstance(function, ast.FunctionDef):
            reports = computes = False
            for node in ast.walk(function):
                match node:
                    case ast.Assert() | ast.Name(id="print" | "plt"):
                        reports = True
                    case ast.Return(value=ast.expr()) | ast.Yield() | ast.YieldFrom():
                        computes = True
                    case ast.AugAssign() | ast.Subscript(ctx=ast.Store()) | ast.keyword(arg="out"):
                        computes = True
            if reports and not computes:
                found.add(function.name)
    return found


def _argument_count(setup: Function, sizes: tuple[int, ...]) -> int:
    errors = []
    for n in (*_SIZES_TO_COUNT_ARGUMENTS[:4], *sizes, *_SIZES_TO_COUNT_ARGUMENTS[4:]):
        try:
            return len(Inputs(setup, n, seed=0).original)
        except (Exception, SystemExit) as error:
            errors.append(error)
    raise UsageError(f"setup failed at every size tried:\n{user_traceback(errors[0])}")


def _read_constants(module: ModuleType, ladder: Ladder) -> None:
    constants = vars(module)
    ladder.size_label = str(constants.get("SIZE_LABEL", "n"))
    ladder.replaces = str(constants.get("REPLACES", ""))
    ladder.max_slowdown = constants.get("MAX_SLOWDOWN")
    ladder.tolerance = checked_tolerance(constants.get("CHECK_RTOL"), constants.get("CHECK_ATOL"))
    for name, largest in _table(module, "MAX_SIZE", list(ladder.rungs)).items():
        (ladder.max_size[name],) = checked_sizes([largest], f"MAX_SIZE for {name}")
    ladder.work = _table(module, "WORK", ["bytes", "flops"])
    published = _table(module, "PUBLISHED", list(ladder.rungs))
    try:
        ladder.published = {name: (int(n), float(time)) for name, (n, time) in published.items()}
        for amount in ladder.work.values():
            float(amount(1))
    except Exception as error:
        raise UsageError(
            f"WORK must hold functions of n, and PUBLISHED pairs of (n, seconds): {error}"
        ) from None


def _table(module: ModuleType, constant: str, keys: list[str]) -> Mapping[str, Any]:
    """A constant that is a dict. Any other value under that name is the file's own business."""
    table = getattr(module, constant, None)
    if not isinstance(table, Mapping):
        return {}
    if unknown := [key for key in table if key not in keys]:
        raise UsageError(f"{constant} has the key {unknown[0]!r}; it takes {', '.join(keys)}")
    return table
