"""Which rungs there is time for at a size."""

import math
from collections import defaultdict
from collections.abc import Mapping

from vecladder.check.attempt import CHEAP_SECONDS
from vecladder.check.trial import Trial
from vecladder.plan.cost_model import CostModel
from vecladder.plan.sizes import SizePlan
from vecladder.settings import Settings
from vecladder.units import duration

_LARGEST_UNASKED_INPUT = 256_000_000


class TimeBudget:
    """Learns from each trial what the rungs cost, and says which sizes the check can afford.

    A size is "asked" if the user or the ladder file named it. It is then worth a long wait.
    """

    def __init__(self, plan: SizePlan, max_size: Mapping[str, int], settings: Settings) -> None:
        self._plan, self._max_size = plan, max_size
        self._longest_call = settings.longest_call
        self.unasked_seconds = 0.1 if settings.quick else 1.0
        """What each rung gets for the sizes that nobody asked for."""
        self.cost: dict[str, CostModel] = defaultdict(CostModel)
        self._overhead, self._input_bytes = CostModel(), CostModel()
        self._spent_on_probes: dict[str, float] = defaultdict(float)
        self._called: set[str] = set()
        self._least_bytes = math.inf
        self._measured: dict[tuple[str, int], float] = {}

    def record(self, n: int, trial: Trial) -> None:
        # A first call may import or set up something, so it says nothing of later calls.
        if self._called:
            self._overhead.record(n, trial.overhead_seconds)
        self._input_bytes.record(n, trial.input_bytes)
        self._least_bytes = min(self._least_bytes, trial.input_bytes)
        for name, outcome in trial.outcomes.items():
            self._measured[name, n] = min(outcome.seconds, self._measured.get((name, n), math.inf))
            if outcome.first and name in self._called:
                self.cost[name].record(n, outcome.seconds)
                seconds = outcome.seconds + trial.overhead_seconds / len(trial.outcomes)
                self._spent_on_probes[name] += seconds * (n not in self._plan.timed)
            self._called.add(name)

    def has_called(self, name: str) -> bool:
        return name in self._called

    def input_is_too_large(self, n: int) -> bool:
        """An input that is large at every size, such as a fixed table, does not count."""
        return n not in self._plan.asked and (
            self._input_bytes.expect(n) > max(_LARGEST_UNASKED_INPUT, 2 * self._least_bytes)
            or self._overhead.expect(n) > 3 * self.unasked_seconds
        )

    def seconds(self, name: str, n: int) -> float:
        """As measured at n, or else as expected."""
        return self._measured.get((name, n)) or self.cost[name].expect(n)

    def is_surprising(self, n: int, trial: Trial) -> bool:
        """Whether something took far longer than expected, which may have been a pause."""
        return self._overhead.is_surprising(n, trial.overhead_seconds) or any(
            self.cost[name].is_surprising(n, o.seconds) for name, o in trial.outcomes.items()
        )

    def _permits(self, name: str, n: int) -> bool:
        return n <= self._max_size.get(name, n)

    def is_cheap(self, name: str, n: int) -> bool:
        """Whether a trial is short enough to be made only for more evidence."""
        seconds = max(self.cost[name].expect(n), self._overhead.expect(n) / 2)
        seconds = max(seconds, self._input_bytes.expect(n) / _LARGEST_UNASKED_INPUT * CHEAP_SECONDS)
        return self._permits(name, n) and seconds <= CHEAP_SECONDS

    def is_in_reach(self, name: str, n: int) -> bool:
        """Whether a call is short enough to be made if a verdict depends on it."""
        return self._permits(name, n) and self.cost[name].expect(n) <= self._longest_call

    def why_not(self, name: str, n: int) -> str:
        """The reason to leave this rung out of the first trial at n; "" if there is none."""
        if not self._permits(name, n):
            return f"its MAX_SIZE is {self._max_size[name]:,}"
        limit = self._longest_call if n in self._plan.asked else self.unasked_seconds
        spent = 0.0 if n in self._plan.timed else self._spent_on_probes[name]
        if spent + self.cost[name].expect(n) > limit:
            return f"a call was expected to take over {duration(limit)}"
        return ""
