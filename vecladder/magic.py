"""`%compare slow(df, w); fast(df, w)` and `%explain slow(df, w)`, after `%load_ext vecladder`."""

import ast
import inspect
from collections.abc import Callable
from typing import Any

from IPython.core import error, magic

import vecladder
from vecladder.errors import UsageError, one_line

_EXAMPLE = "slow(df, w); fast(df, w)"


def load_ipython_extension(shell: Any) -> None:
    shell.register_magics(_Magics)


@magic.magics_class
class _Magics(magic.Magics):
    @magic.no_var_expand
    @magic.needs_local_scope
    @magic.line_cell_magic
    def compare(self, line: str, cell: str = "", local_ns: dict[str, Any] | None = None) -> Any:
        """Check each call against the first, then time those that agree.

        %compare slow(df, w); fast(df, w)

        `%%compare` takes one call a line. Each gets its own copy of the data.
        """
        return self._run(vecladder.compare, f"{line}\n{cell}", local_ns)

    @magic.no_var_expand
    @magic.needs_local_scope
    @magic.line_cell_magic
    def explain(self, line: str, cell: str = "", local_ns: dict[str, Any] | None = None) -> Any:
        """Show where each call spends its time, why, and what numba.njit does for a loop.

        %explain slow(df, w)
        """
        return self._run(vecladder.explain, f"{line}\n{cell}", local_ns)

    def _run(self, run: Callable[..., Any], text: str, local_ns: dict[str, Any] | None) -> Any:
        assert self.shell
        scope = self.shell.user_ns
        if local_ns and local_ns is not scope:  # used inside a function
            scope = scope | local_ns
        try:
            functions, args, kwargs = _calls(_expressions(text), scope, self.shell)
            return run(functions, args=args, kwargs=kwargs)
        except UsageError as fault:
            raise error.UsageError(str(fault)) from None  # which IPython shows with no traceback


def _expressions(text: str) -> list[ast.expr]:
    try:
        statements = ast.parse(text.strip()).body
    except SyntaxError as fault:
        raise UsageError(f"{fault.msg}: write calls, as in {_EXAMPLE}") from None
    expressions = [each.value for each in statements if isinstance(each, ast.Expr)]
    if not expressions or len(expressions) < len(statements):
        raise UsageError(f"write only calls or expressions, as in {_EXAMPLE}")
    return expressions


def _calls(
    expressions: list[ast.expr], scope: dict[str, Any], shell: Any
) -> tuple[dict[str, Any], tuple[Any, ...], dict[str, Any]]:
    """(functions, args, kwargs). Arguments that all the calls share are computed once, untimed."""

    def value(text: str, around: str = "{}") -> Any:
        try:
            return eval(around.format(text), scope)
        except Exception as fault:
            raise UsageError(f"cannot evaluate {text}: {one_line(fault)}") from None

    calls = [each for each in expressions if isinstance(each, ast.Call)]
    given = {tuple(map(ast.unparse, [*call.args, *call.keywords])) for call in calls}
    plain = len(calls) == len(expressions) and not _data([call.func for call in calls], scope)
    if plain and len(given) == 1:
        functions = [(name, value(name)) for name in (ast.unparse(call.func) for call in calls)]
        args, kwargs = value(", ".join(*given), "(lambda *args, **kwargs: (args, kwargs))({})")
    else:  # such as `x.sum(); np.sum(x)`: each becomes a function of all the data named
        names, functions = _data(expressions, scope), []
        for text in map(ast.unparse, expressions):
            source = f"def expression({', '.join(names)}):\n    return {text}\n"
            made: dict[str, Any] = {}
            file = shell.compile.cache(source, shell.execution_count)  # so that it has a source
            exec(compile(source, file, "exec"), scope, made)
            functions.append((text, made["expression"]))
        args, kwargs = tuple(scope[name] for name in names), {}
    named = dict(functions)
    if len(named) < len(functions):
        named = {f"{name} #{at}": function for at, (name, function) in enumerate(functions, 1)}
    return named, args, kwargs


def _data(expressions: list[ast.expr], scope: dict[str, Any]) -> list[str]:
    """The variables that they read, less functions and modules."""
    names = (
        node.id for each in expressions for node in ast.walk(each) if isinstance(node, ast.Name)
    )
    return [
        name
        for name in dict.fromkeys(names)
        if name in scope and not (callable(scope[name]) or inspect.ismodule(scope[name]))
    ]
