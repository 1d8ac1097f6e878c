"""What each expression of a rung gives, and how much memory it takes to get there.

A temporary such as `X[:, None] - Y` never has a name, so no tracer can see it. For one call, the
rung runs a copy of its code in which every expression passes its value through a probe.
"""

import ast
import itertools
import linecache
import numbers
import time
import tracemalloc
from contextlib import suppress
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

import numpy as np

from vecladder.containers import arrays_in, computed
from vecladder.load.call_graph import codes_in
from vecladder.load.ladder import Arguments, Function
from vecladder.measure.memory import tracing_memory
from vecladder.profiling.lines import code_replaced
from vecladder.profiling.sources import Place, UserFunction

LONGEST_WATCH = 1.0
"""Seconds after which a watched call is given up, and what it showed so far is used."""

_PROBE = "<vecladder's probe>"
_PROBED = (ast.Name, ast.Attribute, ast.Subscript, ast.BinOp, ast.UnaryOp, ast.Compare, ast.Call)
_RECORDS_OF_EACH = 2


class WatchTimedOut(BaseException):
    """Ends a watched call. The rung's own `except Exception` lets it pass."""


@dataclass(frozen=True)
class ArrayInfo:
    """An array, a table or a list. It is described and not kept, which would hold its memory."""

    shape: tuple[int, ...]
    dtype: str
    boxed: bool
    """Whether its numbers are Python objects."""

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    def __str__(self) -> str:
        if self.dtype == "list":  # whose length changes as a loop fills it
            return "a list"
        return f"{'×'.join(f'{length:,}' for length in self.shape)} {self.dtype}"


@dataclass
class Expression:
    at: Place
    text: str
    operands: list["Expression"] = field(default_factory=list)
    value: ArrayInfo | None = None
    allocated: int = 0
    """The most bytes that its own operation held, its operands not counted."""


@dataclass
class WatchedExpressions:
    expressions: list[Expression]
    """In the order in which they were first computed."""
    result: list[ArrayInfo]
    result_bytes: int | None
    """None if the call was given up."""


def array_info(value: Any) -> ArrayInfo | None:
    if type(value) is list and value:
        return ArrayInfo((len(value),), "list", isinstance(value[0], numbers.Number))
    if isinstance(value, np.ndarray):
        last = value.flat[-1] if value.size and value.dtype == object else None
        return ArrayInfo(value.shape, str(value.dtype), _is_number(last)) if value.ndim else None
    package, kind = type(value).__module__.partition(".")[0], type(value).__name__
    if kind in ("Series", "DataFrame", "Tensor") and package in ("pandas", "polars", "torch"):
        dtype = str(value.dtype).removeprefix("torch.").lower() if kind != "DataFrame" else kind
        boxed = (package, dtype) == ("pandas", "object") and len(value) > 0
        return ArrayInfo(tuple(value.shape), dtype, boxed and _is_number(value.iloc[-1]))
    return None


def _is_number(value: Any) -> bool:
    """One that an array could hold unboxed, which a Decimal or a 100-digit integer is not."""
    return isinstance(value, float | np.number) or (isinstance(value, int) and abs(value) < 2**63)


def watch_expressions(
    call: Function, arguments: Arguments, code: list[UserFunction]
) -> WatchedExpressions:
    probe, probed, result = _Probe(), {}, None
    modules: dict[str, list[tuple[CodeType, CodeType]]] = {}
    for each in (each for each in code if not each.compiled):
        own = each.function.__code__
        if own.co_filename not in modules:
            modules[own.co_filename] = _with_probes(each, probe)
        # A file that was edited after its import no longer has this code.
        matching = [
            new for old, new in modules[own.co_filename] if _identity(old) == _identity(own)
        ]
        if len(matching) == 1:
            probed[each.function] = _connected(matching[0], probe)
    with tracing_memory(), code_replaced(probed), suppress(WatchTimedOut):
        probe.deadline = time.perf_counter() + LONGEST_WATCH
        result = arrays_in(computed(call(*arguments)))
    return WatchedExpressions(
        [probe.expressions[at] for at in probe.seen],
        list(filter(None, map(array_info, result or ()))),
        None if result is None else sum(array.nbytes for array in result),
    )


class _Probe:
    """Is called with the number and the value of each expression, and returns the value."""

    def __init__(self) -> None:
        self.expressions: list[Expression] = []
        self.seen: dict[int, int] = {}
        self.deadline, self._passed = 0.0, itertools.count(1)
        self._traced_before: int | None = None

    def __call__(self, at: int, value: Any) -> Any:
        records = self.seen.get(at, 0)
        if records == _RECORDS_OF_EACH:
            self._traced_before = None  # what is allocated next may belong to this expression
            if not next(self._passed) % 1024 and time.perf_counter() > self.deadline:
                raise WatchTimedOut
            return value
        self.seen[at], expression = records + 1, self.expressions[at]
        if self._traced_before is not None:
            grown = tracemalloc.get_traced_memory()[1] - self._traced_before
            expression.allocated = max(expression.allocated, grown)
        expression.value = expression.value or array_info(value)
        tracemalloc.reset_peak()
        self._traced_before = tracemalloc.get_traced_memory()[0]
        return value


class _AddProbes(ast.NodeTransformer):
    """`a + b` becomes `probe(2, probe(0, a) + probe(1, b))`."""

    def __init__(self, file: str, expressions: list[Expression]) -> None:
        self._file, self._expressions = file, expressions
        self._operands: list[Expression] = []
        self._callees: set[ast.AST] = set()

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.pattern):  # which allows no calls
            return node
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        if not isinstance(node, _PROBED) or not is_read or node in self._callees:
            return self.generic_visit(node)
        if isinstance(node, ast.Call):
            self._callees.add(node.func)
        expression = Expression((self._file, node.lineno), ast.unparse(node))
        outer = self._operands
        self._operands = expression.operands
        self.generic_visit(node)
        self._operands = outer
        outer.append(expression)
        self._expressions.append(expression)
        probe = ast.Attribute(ast.Constant(_PROBE), "__call__", ast.Load())
        at = ast.Constant(len(self._expressions) - 1)
        return ast.copy_location(ast.Call(probe, [at, node], []), node)


def _with_probes(written: UserFunction, probe: _Probe) -> list[tuple[CodeType, CodeType]]:
    """Each function of its file, compiled plain and with probes. The file is not run."""
    file = written.function.__code__.co_filename
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
        plain = compile(tree, file, "exec", dont_inherit=True)
    except SyntaxError:  # a notebook's cell may await
        return []
    tree = ast.fix_missing_locations(_AddProbes(written.source.file, probe.expressions).visit(tree))
    probed = compile(tree, file, "exec", dont_inherit=True)
    return list(zip(codes_in(plain), codes_in(probed), strict=False))


def _identity(code: CodeType) -> tuple[Any, ...]:
    """What is equal in two compilations of the same function."""
    constants = [constant for constant in code.co_consts if isinstance(constant, numbers.Number)]
    lines = {line for *_, line in code.co_lines()}
    return code.co_qualname, code.co_names, code.co_varnames, code.co_freevars, constants, lines


def _connected(code: CodeType, probe: _Probe) -> CodeType:
    """The probe takes the place of a constant, so the user's globals gain no name."""
    constants = [_connected(c, probe) if isinstance(c, CodeType) else c for c in code.co_consts]
    is_probe = [isinstance(c, str) and c == _PROBE for c in constants]
    connected = (probe if found else c for c, found in zip(constants, is_probe, strict=True))
    return code.replace(co_consts=tuple(connected))
