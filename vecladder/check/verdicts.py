"""What the trials showed, and the verdicts that it adds up to."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from vecladder.check.trial import Outcome, Trial
from vecladder.errors import UsageError
from vecladder.results.model import Failure, LadderResult, RungResult

_TRIVIAL_SIZE = 2


class Evidence:
    def __init__(self, result: LadderResult) -> None:
        self._result, self._reference = result, result.rungs[0].name
        self.rungs = {rung.name: rung for rung in result.rungs}
        self.agreed_at: dict[str, set[int]] = defaultdict(set)
        """For each rung, the sizes at which it gave the reference's own result."""
        self.rejections: dict[int, tuple[str, Failure]] = {}
        """For each size, who refused it: "setup" or the reference."""
        self._doubts: dict[str, dict[int, Failure]] = defaultdict(dict)
        self._oddities: dict[int, str] = {}
        self._ran: set[int] = set()
        self._compared: set[int] = set()
        self._unrepeatable = False

    def record(self, trial: Trial, n: int, seed: int) -> None:
        standard = next(iter(trial.outcomes))
        self._ran.add(n)
        if len(trial.outcomes) > 1:
            self._compared.add(n)
        if trial.oddity and sum(o.verdict == "agree" for o in trial.outcomes.values()) > 1:
            self._oddities.setdefault(n, trial.oddity)
        if trial.unrepeatable and standard != self._reference:
            failure = Failure("gives another result each time on the same input")
            self.blame(standard, Outcome("disagree", failure), n, seed)
            return
        self._unrepeatable |= trial.unrepeatable
        for name, outcome in trial.outcomes.items():
            self.record_compilation(name, outcome, n)
            if outcome.verdict in ("disagree", "error"):
                self.blame(name, outcome, n, seed)
            elif outcome.failure or trial.proves_nothing:
                reason = trial.proves_nothing.replace("the reference", standard)
                self._doubts[name][n] = outcome.failure or Failure(reason)
            elif standard == self._reference:
                self.agreed_at[name].add(n)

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

    def conclude(self, timed: Collection[int], first_seed: int) -> None:
        """`timed` are the sizes whose own trial was made."""
        result = self._result
        result.checked_sizes = sorted(self._compared)
        for n, (who, failure) in sorted(self.rejections.items()):
            if n not in self._ran or (n in result.sizes and n not in timed):
                result.skipped_sizes[n] = f"{who} {failure.summary}"
        if self.rejections and not self._ran:
            self._nothing_ran(first_seed)
        for rung in result.rungs:
            self._settle(rung)
        if any(rung.verdict == "agree" for rung in result.rungs[1:]):
            if self._oddities:
                result.notes.append(self._oddities[max(self._oddities)])
            if alone := {n for n in timed if n > max(self._compared)}:
                result.notes.append(f"unchecked at n={_listed(alone)}: only one rung ran there")

    def _settle(self, rung: RungResult) -> None:
        if self._unrepeatable and rung.verdict != "error":
            summary = f"{self._reference} gives another result each time on the same input"
            rung.verdict = "inconclusive"
            rung.failure = Failure(f"{summary}: pass it a seed, or its random numbers")
        elif not rung.failure:
            rung.failure = self._lack_of_proof(rung.name)
            rung.verdict = "inconclusive" if rung.failure else "agree"
        if rung.verdict != "agree":
            rung.stopped = ""
        elif doubts := self._doubts[rung.name].keys() - self.agreed_at[rung.name]:
            reason = self._doubts[rung.name][min(doubts)].summary
            note = f"the check proves nothing at n={_listed(doubts)}: {reason}"
            if note not in self._result.notes:
                self._result.notes.append(note)

    def _nothing_ran(self, seed: int) -> None:
        by_the_reference = [n for n, (who, _) in self.rejections.items() if who != "setup"]
        if not by_the_reference:
            _, failure = self.rejections[max(self.rejections)]
            raise UsageError(f"at every size, setup {failure.summary}\n{failure.traceback}".strip())
        n = min(by_the_reference)
        self.blame(self._reference, Outcome("error", self.rejections[n][1]), n, seed)
        self._result.skipped_sizes.clear()

    def _lack_of_proof(self, name: str) -> Failure | None:
        """Agreement at n=1 or 2 is no proof if every larger size gave nothing to compare."""
        largest = max(self.agreed_at[name], default=0)
        if largest > _TRIVIAL_SIZE or largest >= max(self._result.sizes):
            return None
        if max(self._doubts[name], default=0) > largest:
            return replace(self._doubts[name][max(self._doubts[name])])
        if not largest:
            return Failure(f"there was no result of {self._reference} to compare with")
        failure = self.rungs[self._reference].failure
        if max(self.rejections, default=0) > largest or (failure and failure.n):
            return Failure(f"nothing could be compared past n={largest}")
        return None


def _listed(sizes: set[int]) -> str:
    ordered = sorted(sizes)
    return ", ".join(map(str, ordered)) if len(ordered) < 5 else f"{ordered[0]}, …, {ordered[-1]}"
