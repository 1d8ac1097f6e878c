"""The loops that a rung's source shows, with what the profile says of each."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from vecladder.profiling.sources import Place
from vecladder.results.model import LineShare, Source

_LOOPS = (ast.For, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@dataclass(frozen=True)
class Loop:
    file: str
    lines: range
    share: float
    """Of the call's time."""
    passes: int
    """Counted at its first line, which also runs once each time that the loop ends."""

    def holds(self, at: Place) -> bool:
        return at[0] == self.file and at[1] in self.lines


def loops_in(sources: list[Source], profile: list[LineShare]) -> Iterator[Loop]:
    for source in sources:
        with suppress(SyntaxError):  # a lambda's line may be half a statement
            for node in ast.walk(ast.parse(source.text)):
                if isinstance(node, _LOOPS):
                    start = source.first_line + node.lineno - 1
                    lines = range(start, source.first_line + (node.end_lineno or node.lineno))
                    ran = [s for s in profile if s.file == source.file and s.line in lines]
                    share = min(1.0, sum(line.share for line in ran))
                    passes = max((line.runs for line in ran if line.line == start), default=0)
                    yield Loop(source.file, lines, share, passes)
