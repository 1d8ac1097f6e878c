"""Users' source and docstrings for the page: colours, line shares, and what a rung changed."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from markupsafe import Markup, escape
from pygments.lexers import PythonLexer
from pygments.token import Token

from vecladder.report.contents import Kernel, RunRung
from vecladder.results.model import LadderResult, LineShare, RungResult, Source

# Only these tokens are marked up, which keeps thousands of lines to a small page.
_CLASSES = {
    Token.Keyword: "k",
    Token.Operator.Word: "k",
    Token.Name.Function: "f",
    Token.Name.Decorator: "f",
    Token.Name.Class: "f",
    Token.String: "s",
    Token.Comment: "c",
}
_NOTABLE_SHARE = 0.05
# A long line that runs on into plain words was wrapped by its author; any other break is meant.
_WRAPPED_LINE = re.compile(r"^(\S.{59,}[^:\n])\n(?![\s\-*•]|\d+[.)] |$)", re.MULTILINE)


@dataclass(frozen=True)
class CodeLine:
    text: Markup
    indent: int
    profile: LineShare | None = None
    change: str = ""
    """The class of a line that a rung added or removed."""


def own_source(rung: RungResult) -> Source:
    """Results from before helpers were recorded have the text alone."""
    return rung.code[0] if rung.code else Source(rung.name, "", 0, rung.source)


def rung_below(ladder: LadderResult, rung: RungResult) -> RungResult | None:
    return next((below for below, above in pairwise(ladder.rungs) if above is rung), None)


def versions(found: list[RunRung]) -> list[RunRung]:
    """Of one rung in several runs and combinations, the first with each version of its code."""
    first: dict[tuple[str, ...], RunRung] = {}
    for each in found:
        texts = tuple(source.text for source in (own_source(each.rung), *each.rung.code[1:]))
        first.setdefault(texts, each)
    return list(first.values())


class Helpers:
    """Where the page shows each helper. One that several kernels call stands once, at the end,
    but also under each rung that spends time in it."""

    def __init__(self, kernels: list[Kernel]) -> None:
        callers = Counter(
            source
            for kernel in kernels
            for source in dict.fromkeys(
                source
                for _, ladder in kernel.ladders
                for rung in ladder.rungs
                for source in rung.code[1:]
            )
        )
        self.shared = _by_file(source for source, count in callers.items() if count > 1)

    def under(self, rung: RungResult) -> dict[str, list[Source]]:
        """Those in the rung's own file come first."""
        helpers = sorted(rung.code[1:], key=lambda source: source.file != rung.code[0].file)
        return _by_file(source for source in helpers if not self._is_linked(rung, source))

    def linked_from(self, rung: RungResult) -> dict[str, list[Source]]:
        return _by_file(source for source in rung.code[1:] if self._is_linked(rung, source))

    def anchor(self, file: str) -> str:
        return f"shared-{list(self.shared).index(file) + 1}"

    def _is_linked(self, rung: RungResult, source: Source) -> bool:
        is_shared = source in self.shared.get(source.file, [])
        return is_shared and not hottest(listing([source], rung.line_shares))


def _by_file(sources: Iterable[Source]) -> dict[str, list[Source]]:
    files: dict[str, list[Source]] = {}
    for source in sources:
        files.setdefault(source.file, []).append(source)
    return {file: sorted(found, key=lambda each: each.first_line) for file, found in files.items()}


def listing(sources: list[Source], profile: Iterable[LineShare] = ()) -> list[CodeLine]:
    shares = {(each.file, each.line): each for each in profile}
    lines: list[CodeLine] = []
    for source in sources:
        if lines:
            lines.append(CodeLine(Markup(), 0))
        for number, (text, indent) in enumerate(_highlighted(source.text), source.first_line):
            lines.append(CodeLine(text, indent, shares.get((source.file, number))))
    return lines


def hottest(lines: list[CodeLine]) -> float:
    """The largest share of one line, or 0 if none is worth a word."""
    shares = (line.profile.share for line in lines if line.profile)
    return max((share for share in shares if share >= _NOTABLE_SHARE), default=0.0)


def has_new_helper(rung: RungResult, below: RungResult | None, sources: list[Source]) -> bool:
    """Whether one of `sources` is in the rung's own file, and the rung below does not call it."""
    known = below.code if below else []
    return any(each.file == own_source(rung).file and each not in known for each in sources)


def changed(below: RungResult, rung: RungResult) -> list[CodeLine]:
    """The whole function, with the lines that went and those that came."""
    old, new = (_highlighted(own_source(each).text) for each in (below, rung))
    lines = []
    for tag, start, stop, new_start, new_stop in difflib.SequenceMatcher(
        None, old, new, autojunk=False
    ).get_opcodes():
        same = tag == "equal"
        lines += [CodeLine(*line, change="removed") for line in old[start:stop] if not same]
        lines += [
            CodeLine(*line, change="" if same else "added") for line in new[new_start:new_stop]
        ]
    return lines


def paragraphs(doc: str) -> list[tuple[str, bool]]:
    """Each paragraph of a docstring, and whether it is indented like a formula or code."""
    blocks = re.split(r"\n\s*?\n", _WRAPPED_LINE.sub(r"\1 ", doc))
    return [(text, text[0].isspace()) for block in blocks if (text := block.strip("\n").rstrip())]


def first_sentence(doc: str) -> str:
    return re.split(r"(?<=[.!?])\s+(?=[A-Z`])|\n\s*\n", doc, maxsplit=1)[0]


@lru_cache(maxsize=1024)  # many rungs call the same helpers
def _highlighted(source: str) -> list[tuple[Markup, int]]:
    """Each line as HTML, with its indentation."""
    lines = [""]
    for token, text in PythonLexer(stripnl=False).get_tokens(source.rstrip()):
        name = next((name for kind, name in _CLASSES.items() if token in kind), "")
        for place, piece in enumerate(text.split("\n")):
            if place:
                lines.append("")
            lines[-1] += (
                f"<i class={name}>{escape(piece)}</i>" if name and piece else str(escape(piece))
            )
    indents = [len(line) - len(line.lstrip()) for line in source.rstrip().split("\n")]
    return list(zip(map(Markup, lines), indents, strict=False))
