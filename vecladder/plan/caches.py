"""Keeping a rung from looking fast only because it is timed on the same input again and again."""

from collections.abc import Mapping
from contextlib import suppress

from vecladder.check.trial import Outcome
from vecladder.errors import RungFailed
from vecladder.measure.cache_detection import may_be_learned
from vecladder.measure.sampling import SLOW_CALL_SECONDS
from vecladder.measure.statistics import Measurement
from vecladder.measure.supply import RungToTime, Supply, strictest
from vecladder.plan.cost_model import LONGEST_PAUSE
from vecladder.results.model import LadderResult
from vecladder.units import duration, listed
from vecladder.worker import cache_steps as steps
from vecladder.worker.bench import Runner
from vecladder.worker.cache_steps import CacheFinding
from vecladder.worker.timing_steps import input_varies

_SUSPICIOUSLY_QUICKER, _COLD_START_SECONDS = 1.5, 0.001
_FAR_SLOWER_AT_FIRST = 10


class CacheChecks:
    """Decides, size by size, what the timed calls of one ladder get, and says so in its notes."""

    def __init__(self, runner: Runner, result: LadderResult) -> None:
        self._runner, self._result = runner, result
        self._rungs = {rung.name: rung for rung in result.rungs}
        self.untimed: set[str] = set()
        """The rungs that keep their answers, when there is no new input to give them."""
        self._trusted = {result.rungs[0].name}
        """The rungs that have so far taken as long when repeated as they did in the check."""
        self._input_varies = False
        self._refusal = ""
        """Why new inputs from `setup` cannot be used, though it makes them."""
        self._quicker_when_repeated: dict[int, list[str]] = {}
        self._notes: dict[tuple[str, str], str] = {}

    def before_timing(self, n: int, outcomes: Mapping[str, Outcome], input_bytes: int) -> None:
        """Look for caches at a new size. `outcomes` are the check's, for the rungs that agree."""
        self._n, self._outcomes = n, outcomes
        self._findings: dict[str, CacheFinding] = {}
        self._needs_decoys: set[str] = set()
        # A slow rung that is trusted is spared the extra calls, unless its samples look wrong.
        self._spared = [
            name
            for name, outcome in outcomes.items()
            if name in self._trusted and outcome.seconds > SLOW_CALL_SECONDS
        ]
        self._look_for_caches([name for name in outcomes if name not in self._spared])
        if self.supply != "new inputs":
            for rung in self.rungs_to_time():
                if may_be_learned(rung.seconds, input_bytes):
                    self._look_for_branch_learning(rung.name, rung.seconds)

    @property
    def supply(self) -> Supply:
        return strictest(finding.supply for finding in self._findings.values())

    def rungs_to_time(self) -> list[RungToTime]:
        return [
            RungToTime(
                name,
                outcome.changes_arguments,
                self._findings.get(name, outcome).seconds,
                name in self._needs_decoys,
            )
            for name, outcome in self._outcomes.items()
            if name not in self.untimed
        ]

    def was_examined(self, name: str) -> bool:
        return name in self._findings

    def must_time_again(self, measured: Mapping[str, Measurement]) -> bool:
        """Whether the samples show a cache in a rung that was spared."""
        suspects = [name for name in self._spared if self._is_quicker(name, measured[name])]
        self._look_for_caches(suspects)
        return any(map(self._gains_from_repeats, suspects))

    def after_timing(self, measured: Mapping[str, Measurement]) -> None:
        if quicker := list(filter(self._gains_from_repeats, measured)):
            self._quicker_when_repeated[self._n] = quicker
            self._note_the_supply()
        if self._needs_decoys:
            self._note(
                ("", "decoys"),
                f"{listed(sorted(self._needs_decoys))}: timed between calls on shuffled data, "
                "because the processor would learn the branches of an input that is repeated",
            )
        for name, measurement in measured.items():
            self._trusted.discard(name)
            if name not in quicker:
                self._note_work_done_once(name, measurement)
                if not self._is_quicker(name, measurement):
                    self._trusted.add(name)

    def give_up_new_inputs(self, failed: RungFailed) -> None:
        self._input_varies = False
        self._refusal = f"on another input from setup, {failed.name} {failed.summary}"

    def _look_for_caches(self, names: list[str]) -> None:
        if names and not (self._input_varies or self._refusal):
            self._input_varies = self._runner.run(input_varies, self._n)
        slowest = max((outcome.seconds for outcome in self._outcomes.values()), default=0.0)
        for name in names:
            question = name, self._n, self._outcomes[name].changes_arguments, self._input_varies
            with suppress(RungFailed):  # on an input of our choosing, which proves nothing
                if finding := self._runner.run(steps.detect_cache, *question, slowest):
                    self._findings[name] = finding
            if name in self._findings and self._findings[name].supply is None:
                self.untimed.add(name)
                self._rungs[name].stopped = (
                    "not timed: it remembers its answer for an input that it has seen, and "
                    + self._why_one_input()
                )

    def _look_for_branch_learning(self, name: str, seconds: float) -> None:
        question = name, self._n, self._outcomes[name].changes_arguments, self._input_varies
        with suppress(RungFailed):
            if not self._runner.run(steps.detect_branch_learning, *question, seconds):
                return
            if self._input_varies:
                self._findings[name] = CacheFinding("new inputs", seconds)
            else:
                self._needs_decoys.add(name)

    def _gains_from_repeats(self, name: str) -> bool:
        return name in self._findings and self._findings[name].supply != "one input"

    def _is_quicker(self, name: str, measured: Measurement) -> bool:
        """Whether its samples are suspiciously short beside its call in the check."""
        longest = _SUSPICIOUSLY_QUICKER * measured.seconds.value + _COLD_START_SECONDS
        return self._outcomes[name].seconds > longest

    def _why_one_input(self) -> str:
        if self._result.single_input:
            return "there is only one (give a setup that draws from rng)"
        return self._refusal or "setup makes only one for each size (draw it from rng)"

    def _note_the_supply(self) -> None:
        names = dict.fromkeys(n for names in self._quicker_when_repeated.values() for n in names)
        got = "a new input" if self._input_varies else "new copies of the arguments"
        self._note(
            ("", got),
            f"each timed call got {got}{self._at(*self._quicker_when_repeated)}, "
            f"because a repeat on the same one is quicker for {listed(list(names))}",
        )

    def _note_work_done_once(self, name: str, measured: Measurement) -> None:
        """A table or a plan is rightly left out of the time, but someone who calls once pays it."""
        rung, first = self._rungs[name], self._outcomes[name].first
        if rung.hand_tuned or not first or first.kind != "plain":
            return  # the cost of compiling has a figure of its own
        if caches := self._runner.run(steps.filled_caches, name):
            self._note(
                (name, "caches"),
                f"{name}: timed with what earlier calls have stored in {listed(caches)}",
            )
        if first.seconds > _FAR_SLOWER_AT_FIRST * measured.seconds.value + LONGEST_PAUSE:
            self._note(
                (name, "first call"),
                f"{name}: its first call{self._at(self._n)} took {duration(first.seconds)}, "
                f"and the later ones that were timed {duration(measured.seconds.value)}",
            )

    def _at(self, *sizes: int) -> str:
        return "" if self._result.single_input else f" at n={listed([f'{n:,}' for n in sizes])}"

    def _note(self, subject: tuple[str, str], text: str) -> None:
        """There is one note on each subject, which a later size replaces."""
        if subject in self._notes:
            self._result.notes.remove(self._notes[subject])
        self._notes[subject] = text
        self._result.notes.append(text)
