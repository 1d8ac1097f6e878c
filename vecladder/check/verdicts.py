"""What the trials showed, and the verdicts that it adds up to."""

import itertools
import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from vecladder.check.trial import Outcome, Trial
from vecladder.errors import RungFailed, UsageError
from vecladder.results.model import Failure, LadderResult, RungResult
from vecladder.settings import INPUT_KINDS, TRIVIAL_SIZE


class Evidence:
    """Collects the trials of one ladder, and writes verdicts and notes into its result."""

    def __init__(self, result: LadderResult) -> None:
        self._result, self.reference = result, result.rungs[0].name
        self.rungs = {rung.name: rung for rung in result.rungs}
        self.agreed_at: dict[str, set[int]] = defaultdict(set)
        """For each rung, the sizes at which it gave the reference's own result."""
        self.agreed_with: dict[str, dict[int, str]] = defaultdict(dict)
        """For each rung and size at which it agreed: with the reference, or with which stand-in."""
        self.rejections: dict[int, tuple[str, Failure]] = {}
        """For each size, who refused it: "setup" or the reference."""
        self.only_in_distribution: set[str] = set()
        self._doubts: dict[str, dict[int, Failure]] = defaultdict(dict)
        """For each rung and size, why a trial there proved nothing."""
        self._warnings: dict[int, str] = {}
        self._sizes_run: set[int] = set()
        self._sizes_compared: set[int] = set()
        self._unrepeatable = ""
        self._sizes_by_answer: dict[object, set[int]] = defaultdict(set)
        """For each answer that was given, the sizes at which it was."""
        self._notes_if_it_agrees: list[tuple[str, str]] = []
        self._unreached: dict[str, frozenset[int]] = {}
        self._watched: dict[str, dict[int, bool]] = defaultdict(dict)
        """For each rung and size, whether the lines that it ran were recorded in every trial."""

    def agrees(self, name: str) -> bool:
        return self.rungs[name].verdict == "agree"

    def record(self, trial: Trial, n: int, seed: int) -> None:
        against = next(iter(trial.outcomes))  # the reference, or its stand-in
        self._sizes_run.add(n)
        if len(trial.outcomes) > 1:
            self._sizes_compared.add(n)
        if trial.warning and sum(o.verdict == "agree" for o in trial.outcomes.values()) > 1:
            self._warnings.setdefault(n, trial.warning)
        if trial.unrepeatable and against != self.reference:
            failure = Failure(trial.unrepeatable)
            self.blame(against, Outcome("disagree", failure), n, seed)
            return
        self._unrepeatable = self._unrepeatable or trial.unrepeatable
        if not trial.proves_nothing:
            self._sizes_by_answer[trial.answer].add(n)
        for name, outcome in trial.outcomes.items():
            self.record_compilation(name, outcome, n)
            self._watched[name][n] = (
                self._watched[name].get(n, True) and outcome.unreached is not None
            )
            if outcome.unreached is not None:
                self.reached_all_but(name, outcome.unreached)
            if outcome.only_in_distribution:
                self.only_in_distribution.add(name)
            self.record_outcome(name, outcome, n, seed)
            if outcome.verdict in ("disagree", "error"):
                continue
            if outcome.failure or trial.proves_nothing:
                reason = trial.proves_nothing.replace("the reference", against)
                self._doubts[name][n] = outcome.failure or Failure(reason)
            else:
                self.agreed_with[name][n] = against
                self.agreed_at[name] |= {n} if against == self.reference else set()
        if self.agreed_with[against].get(n) == against:
            del self.agreed_with[against][n]

    def record_outcome(self, name: str, outcome: Outcome, n: int, seed: int) -> None:
        if outcome.failure and outcome.verdict in ("disagree", "error"):
            self.blame(name, outcome, n, seed)
        elif outcome.note:
            self._notes_if_it_agrees.append((name, outcome.note))

    def note(self, text: str) -> None:
        if text not in self._result.notes:
            self._result.notes.append(text)

    def compared_in_distribution(self, name: str, shifts: dict[int, float]) -> None:
        """For each size, the smallest shift that would have been seen."""
        if seen := {n: shift for n, shift in shifts.items() if math.isfinite(shift)}:
            at = "" if self._result.single_input else f" at n={_listed(set(seen))}"
            remark = (
                f"other random numbers, from the same distribution{at}; a shift of "
                f"{max(seen.values()):.2g} standard deviations of one run would have been seen"
            )
            self._notes_if_it_agrees.append((name, remark))
        else:
            self.rungs[name].failure = Failure(
                "too few runs could be made to compare distributions"
            )

    def conclude_varied(self, tried: Collection[str], counting: Collection[str]) -> None:
        """Both are kinds of varied input. A difference on a `counting` one is a disagreement."""
        self._result.varied = [kind for kind in INPUT_KINDS if kind in tried]
        if not tried:
            self.note("no varied input could be tried")
        for rung in self._result.rungs:
            rung.differs_on.sort(key=lambda difference: INPUT_KINDS.index(difference.kind))
            if kinds := ", ".join(each.kind for each in rung.differs_on if each.kind in counting):
                rung.verdict, rung.stopped = "disagree", ""
                rung.failure = Failure(f"differs on {kinds}, which counts as a disagreement")

    def reached_all_but(self, name: str, lines: frozenset[int]) -> None:
        self._unreached[name] = self._unreached.get(name, lines) & lines

    def note_unreached_lines(self) -> None:
        """Slow calls are not watched, so the claim ends below the first size that had one."""
        if not any(rung.verdict == "agree" for rung in self._result.rungs[1:]):
            return
        names_by_note: dict[str, list[str]] = defaultdict(list)  # rungs may share a helper
        for name, lines in self._unreached.items():
            watched = list(
                itertools.takewhile(self._watched[name].get, sorted(self._watched[name]))
            )
            if lines and watched and self.agrees(name):
                up_to = f" up to n={watched[-1]:,}" * (len(watched) < len(self._watched[name]))
                where = f"line{'s' * (len(lines) > 1)} {', '.join(map(str, sorted(lines)))}"
                names_by_note[f"no trial{up_to} reached {where}"].append(name)
        for note, names in names_by_note.items():
            self.note(f"{', '.join(names)}: {note}")

    def record_compilation(self, name: str, outcome: Outcome, n: int) -> None:
        """The dearest call counts: JAX compiles at every size tried, and no user pays for all."""
        rung, call = self.rungs[name], outcome.first
        if call and (rung.first_call is None or call.compile_seconds > rung.compile_seconds):
            rung.first_call, rung.first_call_seconds = call.kind, call.seconds
            rung.compile_seconds = call.compile_seconds
            rung.compiled_at = n if call.compile_seconds else None

    def blame(self, name: str, outcome: Outcome, n: int, seed: int) -> None:
        rung = self.rungs[name]
        assert outcome.failure
        # At the edge where a fault begins, its cause can be harder to see.
        cause = outcome.failure.cause or (rung.failure.cause if rung.failure else "")
        rung.verdict = outcome.verdict
        rung.failure = replace(outcome.failure, n=n, seed=seed, cause=cause)

    def blame_crash(self, failed: RungFailed, n: int, seed: int) -> None:
        failure = Failure(failed.summary, traceback=failed.traceback)
        self.blame(failed.name, Outcome("error", failure), n, seed)

    def conclude(self, timed: Collection[int], first_seed: int, asked: Collection[int]) -> None:
        """Give every rung its verdict.

        `timed` are the sizes to time that have had their trial, and `asked` those the user named.
        """
        result = self._result
        result.checked_sizes = sorted(self._sizes_compared)
        for n, (who, failure) in sorted(self.rejections.items()):
            if n not in self._sizes_run or (n in result.sizes and n not in timed):
                result.skipped_sizes[n] = f"{who} {failure.summary}"
        if self.rejections and not self._sizes_run:
            self._nothing_ran(first_seed)
        for rung in result.rungs:
            self._settle(rung, max(asked, default=math.inf))
        for name, remark in self._notes_if_it_agrees:
            if self.agrees(name):
                self.note(f"{name}: {remark}")
        if any(rung.verdict == "agree" for rung in result.rungs[1:]):
            if self._warnings:
                result.notes.append(self._warnings[max(self._warnings)])
            if alone := {n for n in timed if n > max(self._sizes_compared)}:
                result.notes.append(f"unchecked at n={_listed(alone)}: only one rung ran there")

    def _settle(self, rung: RungResult, largest_asked: float) -> None:
        if self._unrepeatable and rung.verdict != "error":
            rung.verdict = "inconclusive"
            rung.failure = Failure(f"{self.reference} {self._unrepeatable}")
        elif not rung.failure:
            rung.failure = self._lack_of_proof(rung.name, largest_asked)
            rung.verdict = "inconclusive" if rung.failure else "agree"
        if rung.verdict != "agree":
            rung.stopped = ""
        elif doubts := self._doubts[rung.name].keys() - self.agreed_at[rung.name]:
            reason = self._doubts[rung.name][min(doubts)].summary
            self.note(f"the check proves nothing at n={_listed(doubts)}: {reason}")

    def _nothing_ran(self, seed: int) -> None:
        by_the_reference = [n for n, (who, _) in self.rejections.items() if who != "setup"]
        if not by_the_reference:
            _, failure = self.rejections[max(self.rejections)]
            raise UsageError(f"at every size, setup {failure.summary}\n{failure.traceback}".strip())
        n = min(by_the_reference)
        self.blame(self.reference, Outcome("error", self.rejections[n][1]), n, seed)
        self._result.skipped_sizes.clear()

    def _always_the_same_answer(self) -> Failure | None:
        sizes, *other_answers = self._sizes_by_answer.values()
        if other_answers or len(sizes) == 1:
            return None
        return Failure(
            f"{self.reference} gives the same answer at every size and seed, so a rung that "
            "ignores its input would agree: have setup make inputs on which the answer varies"
        )

    def _lack_of_proof(self, name: str, largest_asked: float) -> Failure | None:
        """Agreement at n=1 or 2 is no proof, unless no more was asked for."""
        largest = max(self.agreed_at[name], default=0)
        settled = name == self.reference and all(r.failure for r in self._result.rungs[1:])
        if largest and settled:
            return None
        if largest > TRIVIAL_SIZE or largest >= largest_asked:
            return self._always_the_same_answer()
        if max(self._doubts[name], default=0) > largest:
            return replace(self._doubts[name][max(self._doubts[name])])
        if not largest:
            return Failure(f"there was no result of {self.reference} to compare with")
        return Failure(f"nothing could be compared past n={largest}")


def _listed(sizes: set[int]) -> str:
    ordered = sorted(sizes)
    return ", ".join(map(str, ordered)) if len(ordered) < 5 else f"{ordered[0]}, …, {ordered[-1]}"
