"""Which lines of a rung, and of its helpers in the same file, the trials have not run."""

import ast
import dis
import linecache
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from vecladder.load.call_graph import call_graph, codes_in, is_compiled, is_own
from vecladder.load.ladder import Function, plain_function

_NOT_WORTH_NAMING = ("pass", "except", "else:")


class Coverage:
    def __init__(self, function: Function) -> None:
        graph = call_graph(function)
        compiled = list(map(plain_function, graph.compiled))
        file = graph.functions[0].__code__.co_filename if graph.functions else ""
        self._codes = {
            code
            for each in ([] if is_compiled(function) else graph.functions)
            if each.__code__.co_filename == file and is_own(each)
            if not _only_for_the_compiler(each, compiled)
            for code in codes_in(each.__code__)
        }
        self.unreached = {
            line
            for code in self._codes
            for _, line in dis.findlinestarts(code)
            if line and line != code.co_firstlineno
            if (text := linecache.getline(file, line).strip())
            and not text.startswith(_NOT_WORTH_NAMING)
        } - _lines_that_raise(file)

    @contextmanager
    def watching(self) -> Iterator[None]:
        def on_line(frame: FrameType, event: str, _: Any) -> Any:
            self.unreached.discard(frame.f_lineno)
            frame.f_trace_lines = bool(self.unreached)
            return on_line

        def on_call(frame: FrameType, event: str, _: Any) -> Any:
            return on_line if self.unreached and frame.f_code in self._codes else None

        before = sys.gettrace()
        sys.settrace(on_call if self.unreached else before)
        try:
            yield
        finally:
            sys.settrace(before)


def _lines_that_raise(file: str) -> set[int]:
    """An input that reaches one is outside the domain, and would prove nothing."""
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except SyntaxError:  # a notebook's cell with a magic in it
        return set()
    statements = [node for node in ast.walk(tree) if isinstance(node, ast.Raise)]
    return {line for s in statements for line in range(s.lineno, (s.end_lineno or s.lineno) + 1)}


def _only_for_the_compiler(function: Function, compiled: list[Function]) -> bool:
    return any(function in call_graph(each).functions for each in compiled)
