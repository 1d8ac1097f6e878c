"""Which of a file's functions are rungs. One that might be is kept, or asked about."""

import ast
import inspect
import sys
from collections.abc import Iterable, Mapping
from types import ModuleType

from vecladder.errors import UsageError, user_traceback
from vecladder.load.call_graph import is_own, package_of
from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Function, Ladder, Rung, can_take, plain_function

_SIZES_TO_COUNT_ARGUMENTS = (8, 64, 100, 1, 1000, 1024, 10_000)


def declared_rungs(module: ModuleType) -> list[str]:
    declared = module.__all__
    if not isinstance(declared, list | tuple) or not all(isinstance(n, str) for n in declared):
        raise UsageError("__all__ must list the rungs' names as strings, the reference first")
    for name in declared:
        if not callable(getattr(module, name, None)):
            raise UsageError(f"__all__ names {name}, which is not a function in the file")
    return [name for name in dict.fromkeys(declared) if name != "setup"]


def undeclared_rungs(
    module: ModuleType, tree: ast.Module, ladder: Ladder, sizes: tuple[int, ...]
) -> list[str]:
    """The file's own functions that take `setup`'s arguments. Fills `ladder.maybe_helpers`."""
    count, constants = _argument_count(ladder.setup, sizes), vars(module)
    defined = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    called = {name for function in defined for name in _names_read([function]) - {function.name}}
    read, assigned, imported = _names_read(tree.body), _names_assigned(tree), _names_imported(tree)
    used = _names_read(statement for statement in tree.body if not _only_tries_things(statement))
    prepare = constants["PREPARE"] if isinstance(constants.get("PREPARE"), Mapping) else {}
    hooks = [constants.get("CHECK_CANONICAL"), *prepare.values()]
    names: list[str] = []
    misfits, unused = [], []
    for name, value in constants.items():
        if not callable(value) or inspect.isclass(value) or any(value is hook for hook in hooks):
            continue
        if name in ("setup", "main") or name.startswith(("_", "test_")):
            continue
        fits = name in prepare or can_take(value, count)
        is_the_files = getattr(plain_function(value), "__module__", "") == module.__name__
        if not is_the_files and all(node.name != name for node in defined):
            unused += [name] if fits and name not in used else []
        elif fits:
            names.append(name)
        elif name not in read and _starts_alike(value, [constants[rung] for rung in names]):
            misfits.append(name)
        else:
            ladder.notes.append(f"{name} is not a rung: it cannot take setup's {count} argument(s)")

    # An unused function from a library may be a forgotten import, or the user's installed code.
    unclear, rungs = [], [constants[name] for name in names]
    for name in unused:
        is_alike = name in imported and _starts_alike(constants[name], rungs)
        is_alike &= package_of(constants[name]) not in sys.stdlib_module_names
        if is_alike or name in assigned or is_own(plain_function(constants[name])):
            unclear.append(name)
        elif name in imported:
            ladder.notes.append(
                f"{name} is imported, and no rung uses it. If it is one, name it in __all__"
            )
    if misfits:
        raise UsageError(
            f"{misfits[0]} looks like a rung, but cannot take setup's {count} argument(s). Mend "
            f"its parameters, or leave it out with __all__ = {names}"
        )
    for name in names:
        if len(lines := [node.lineno for node in defined if node.name == name]) > 1:
            raise UsageError(
                f"{name} is defined on line {lines[0]} and again on line {lines[1]}, so the first "
                f"would not be checked. Rename one, or accept that with __all__ = {names}"
            )
    if unclear:
        raise ask_for_all(unclear, "it comes from elsewhere, and no rung uses it", names + unclear)
    ladder.maybe_helpers = [name for name in names if name in called]
    return names


def ask_for_all(unclear: list[str], why: str, candidates: list[str]) -> UsageError:
    others = [name for name in candidates if name not in unclear]
    if_not = f"\n  __all__ = {others}  # if it is not" * (len(others) > 1)
    return UsageError(
        f"cannot tell whether {' or '.join(unclear)} is a rung: {why}. Name the rungs in the "
        f"file, the reference first:\n  __all__ = {candidates}  # if it is one{if_not}"
    )


def _starts_alike(function: Function, rungs: list[Function]) -> bool:
    """Whether its first parameter has the name of the reference's."""
    return (
        bool(rungs) and len({Rung("", f).argument_names(1)[0] for f in (function, rungs[0])}) == 1
    )


def _names_read(statements: Iterable[ast.stmt]) -> set[str]:
    """The globals that they read."""
    read = set()
    for statement in statements:
        nodes = list(ast.walk(statement))
        names = [node for node in nodes if isinstance(node, ast.Name)]
        local = {node.arg for node in nodes if isinstance(node, ast.arg)}
        if isinstance(statement, ast.FunctionDef):
            local |= {node.id for node in names if isinstance(node.ctx, ast.Store)}
        read |= {node.id for node in names if isinstance(node.ctx, ast.Load)} - local
    return read


def _only_tries_things(statement: ast.stmt) -> bool:
    """A test, `main`, or `if __name__ == "__main__"`: what they call may well be a rung."""
    if isinstance(statement, ast.FunctionDef):
        return statement.name == "main" or statement.name.startswith("test_")
    return isinstance(statement, ast.If) and "__name__" in ast.unparse(statement.test)


def _names_assigned(tree: ast.Module) -> set[str]:
    targets = [t for node in tree.body if isinstance(node, ast.Assign) for t in node.targets]
    return {target.id for target in targets if isinstance(target, ast.Name)}


def _names_imported(tree: ast.Module) -> set[str]:
    """One by one, and not by `*`."""
    aliases = [a for node in tree.body if isinstance(node, ast.ImportFrom) for a in node.names]
    return {alias.asname or alias.name for alias in aliases}


def _argument_count(setup: Function, sizes: tuple[int, ...]) -> int:
    errors = []
    for n in (*_SIZES_TO_COUNT_ARGUMENTS[:4], *sizes, *_SIZES_TO_COUNT_ARGUMENTS[4:]):
        try:
            return len(Inputs(setup, n, seed=0).original)
        except (Exception, SystemExit) as error:
            errors.append(error)
    raise UsageError(f"setup failed at every size tried:\n{user_traceback(errors[0])}")
