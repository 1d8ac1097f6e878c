"""Verdicts in words. "Agree" never stands without its tolerance and its exceptions."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from vecladder.results.model import LadderResult, RungResult, Tolerance
from vecladder.units import counted, listed

Tone = Literal["", "good", "warn", "bad"]

VERDICT_VERBS = {"disagree": "disagrees", "error": "fails", "inconclusive": "is inconclusive"}
_RULES = {
    "derived": "within rounding",
    "distribution": "in distribution",
    "not recorded": "(tolerance not recorded)",
}
_TALLIED = {"disagree": "wrong", "error": "failing", "inconclusive": "inconclusive"}


@dataclass(frozen=True)
class Badge:
    text: str
    tone: Tone


@dataclass(frozen=True)
class VerdictText:
    """Why a rung is wrong, or where it differs."""

    heading: str
    tone: Tone
    lines: list[str] = field(default_factory=list)
    code: str = ""
    """To be shown as it is, so that it can be pasted."""


def rung_label(rung: RungResult) -> str:
    return f"{rung.name} (hand-tuned)" if rung.hand_tuned else rung.name


def tolerance(ladder: LadderResult) -> str:
    """What follows "agree"."""
    if isinstance(ladder.tolerance, Tolerance):
        return f"within {ladder.tolerance}"
    return _RULES[ladder.tolerance]


def differing_kinds(rungs: Iterable[RungResult], conjunction: str = "and") -> str:
    """Such as "ties and nan"; empty if there are none."""
    agreeing = (rung for rung in rungs if rung.verdict == "agree")
    kinds = dict.fromkeys(difference.kind for rung in agreeing for difference in rung.differs_on)
    return listed(kinds, conjunction) if kinds else ""


def rung_verdict(ladder: LadderResult, rung: RungResult) -> Badge:
    is_reference = rung is ladder.rungs[0]
    if rung.verdict != "agree":
        text = f"reference, {rung.verdict}" if is_reference else rung.verdict
        return Badge(text, "warn" if rung.verdict == "inconclusive" else "bad")
    if is_reference:
        return Badge("reference", "")
    text = rung.qualified_verdict.replace("agree", f"agree {tolerance(ladder)}", 1)
    return Badge(text, "warn" if rung.differs_on else "good")


def tally(ladders: list[LadderResult]) -> Badge:
    """Such as "all agree within rounding", or "1 wrong, 2 differ on ties"."""
    # A rung counts once, in however many runs or combinations it is found.
    rungs = [((ladder.name, rung.name), rung) for ladder in ladders for rung in ladder.rungs]
    verdicts = Counter[str](verdict for _, verdict in {(key, r.verdict) for key, r in rungs})
    found = [f"{verdicts[key]} {word}" for key, word in _TALLIED.items() if verdicts[key]]
    if unrun := sum(bool(ladder.problem) for ladder in ladders):
        found.append(f"{counted(unrun, 'ladder')} not run")
    if differing := {key for key, rung in rungs if differing_kinds([rung])}:
        verb, conjunction = ("differs", "and") if len(differing) == 1 else ("differ", "or")
        kinds = differing_kinds((rung for _, rung in rungs), conjunction)
        found.append(f"{len(differing)} {verb} on {kinds}")
    if found:
        is_bad = unrun or verdicts["disagree"] or verdicts["error"]
        return Badge(", ".join(found), "bad" if is_bad else "warn")
    return Badge("all agree " + " or ".join(dict.fromkeys(map(tolerance, ladders))), "good")


def what_was_checked(ladder: LadderResult) -> str:
    sizes = ladder.checked_sizes
    if not sizes:
        return "results could be compared on no input"
    if ladder.single_input:
        where = "on the input given"
    elif len(sizes) == 1:
        where = f"at n={sizes[0]:,}"
    else:
        where = f"at {len(sizes)} sizes from {sizes[0]:,} to {sizes[-1]:,}"
    varied = f"; also tried: {', '.join(ladder.varied)}" if ladder.varied else ""
    return f"checked {where} {tolerance(ladder)}{varied}"


def explanations(ladder: LadderResult) -> Iterator[VerdictText]:
    for rung in ladder.rungs:
        if rung.verdict != "agree":
            heading = f"{rung_label(rung)} {VERDICT_VERBS[rung.verdict]}, so it has no speed-up."
            said = VerdictText(heading, rung_verdict(ladder, rung).tone)
            if failure := rung.failure:
                code = "\n\n".join(filter(None, (failure.traceback.rstrip(), failure.repeat)))
                said = replace(said, lines=replace(failure, repeat="").lines(), code=code)
            yield said
        for difference in rung.differs_on:
            first, *rest = difference.lines()
            code = textwrap.dedent("\n".join(rest))
            yield VerdictText(f"{rung_label(rung)} {first}", "warn", code=code)
