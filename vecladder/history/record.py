"""Timing commits with asv, in rounds that go back and forth between them.

A process keeps its memory layout and the placement of its threads until it ends, and they can
change the time of a short call by 1.7 times. So each commit is timed in several processes, and a
likely step is timed again on both of its sides.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from asv import util
from asv.benchmarks import Benchmarks
from asv.config import Config
from asv.environment import get_environments
from asv.machine import Machine
from asv.repo import get_repo
from asv.results import Results, iter_results_for_machine
from asv.runner import run_benchmarks

from vecladder.errors import UsageError
from vecladder.git import top_level
from vecladder.history.plugin import UNPACKED_COMMITS, SameInterpreter
from vecladder.project.config import Project
from vecladder.project.repeated_calls import REMEMBERS
from vecladder.results.history import PROCESSES, pins_of

Jobs = Mapping[str, list[str]]
"""The names of the benchmarks to run, for each commit."""

_TOO_SLOW_TO_REPEAT, _TOO_SLOW_TO_CONFIRM = 0.2, 2.0
_LIKELY_STEP = 1.15


class Recorder:
    def __init__(
        self, project: Project, folder: Path, machine: dict[str, str], echo: Callable[[str], None]
    ) -> None:
        self._conf, self._machine, self._echo = _configuration(project, folder), machine, echo
        self._repo = get_repo(self._conf)
        environments = list(get_environments(self._conf, None))
        if len(environments) != 1:
            raise UsageError("asv.conf.json must describe exactly one environment for this")
        (self._environment,) = environments
        head = self._repo.get_hash_from_name("HEAD")
        self._benchmarks = Benchmarks.discover(self._conf, self._repo, environments, [head])
        self._results: dict[str, Results] = {
            results.commit_hash: results
            for results in iter_results_for_machine(str(folder), machine["machine"])
            if pins_of(results.env_name) == pins_of(self._environment.name)
        }
        self.failures: dict[tuple[str, str], str] = {}
        """What asv printed, by commit and benchmark."""
        self.remembering: dict[str, set[str]] = {}
        """For each benchmark, the commits at which it was not timed because it has a cache."""

    def _not_recorded(self, jobs: Jobs) -> Jobs:
        """A failure is tried again: the machine may have caused it."""
        return _filtered(jobs, lambda commit, name: self._seconds(commit, name) is None)

    def record(self, jobs: Jobs, deadline: float) -> int:
        """Run what is not recorded yet, in git's order. Returns how many commits are left."""
        waiting = self._not_recorded(jobs)
        for done, batch in _batches(waiting, UNPACKED_COMMITS - 2):
            if time.monotonic() >= deadline:
                return len(waiting) - done
            self._echo(f"Timing commits {done + 1} to {done + len(batch)} of {len(waiting)}")
            self._rounds(batch, 1, replace=True)
            self._rounds(self._quicker_than(_TOO_SLOW_TO_REPEAT, batch), PROCESSES - 1)
            if unconfirmed := self._quicker_than(_TOO_SLOW_TO_CONFIRM, self._around_steps(batch)):
                self._echo(f"Timing {len(unconfirmed)} commits again, to confirm the steps")
                self._rounds(unconfirmed, PROCESSES)
            self._save([*batch, *unconfirmed])
        return 0

    def _rounds(self, jobs: Jobs, rounds: int, replace: bool = False) -> None:
        for number in range(rounds):
            for commit in list(jobs)[:: -1 if number % 2 else 1]:
                self._run(commit, jobs[commit], replace)

    def _run(self, commit: str, names: list[str], replace: bool) -> None:
        results = self._results_of(commit)
        try:
            self._environment.install_project(self._conf, self._repo, commit)
        except util.ProcessError as error:
            self.failures |= {(commit, name): error.stderr for name in names}
            return
        run_benchmarks(
            self._benchmarks.filter_out(self._benchmarks.keys() - names),
            self._environment,
            results,
            record_samples=True,
            append_samples=not replace,
            launch_method=self._conf.launch_method,
        )
        for name in names:
            if self._seconds(commit, name) is None:
                self.failures[commit, name] = results.stderr[name]
            elif REMEMBERS in results.stderr[name]:
                self.remembering.setdefault(name, set()).add(commit)

    def _quicker_than(self, limit: float, jobs: Jobs) -> Jobs:
        def is_quick(commit: str, name: str) -> bool:
            seconds = self._seconds(commit, name)
            if not (seconds and seconds < limit):
                return False
            (samples,) = self._results_of(commit).get_result_samples(name, [])
            return bool(samples)  # asv would replace a time that was saved without them

        return _filtered(jobs, is_quick)

    def _around_steps(self, batch: Jobs) -> Jobs:
        """Both sides of each likely step that this batch adds. One may be from an earlier run."""
        line = self._repo.get_branch_commits("HEAD")
        commits = [commit for commit in line if commit in self._results]
        around: dict[str, set[str]] = {}
        for name in {name for names in batch.values() for name in names}:
            times = {commit: self._seconds(commit, name) or 0 for commit in commits}
            for pair in pairwise(commit for commit, seconds in times.items() if seconds > 0):
                fast, slow = sorted(times[commit] for commit in pair)
                if slow > _LIKELY_STEP * fast and any(name in batch.get(c, ()) for c in pair):
                    for commit in pair:
                        around.setdefault(commit, set()).add(name)
        return {commit: sorted(names) for commit, names in around.items()}

    def _seconds(self, commit: str, name: str) -> float | None:
        """None if it is not recorded or has failed, and NaN if the commit cannot time it."""
        results = self._results_of(commit)
        if results.benchmark_version.get(name) != self._benchmarks[name]["version"]:
            return None
        seconds: float | None = results.get_result_value(name, [])[0]
        return seconds

    def _results_of(self, commit: str) -> Results:
        if commit not in self._results:
            env = self._environment
            params = {**self._machine, "python": env.python, **env.requirements}
            date = self._repo.get_date(commit)
            self._results[commit] = Results(
                params, env.requirements, commit, date, env.python, env.name, env.env_vars
            )
        return self._results[commit]

    def _save(self, commits: list[str]) -> None:
        machine = Machine()
        vars(machine).update(self._machine)
        machine.save(self._conf.results_dir)
        self._benchmarks.save()
        for commit in commits:
            self._results[commit].save(self._conf.results_dir)


def _configuration(project: Project, folder: Path) -> Any:
    """Ours, with the matrix of the project's asv.conf.json if that is meant for our plugin."""
    conf = Config.from_json({"repo": str(top_level(project.root)), "branches": ["HEAD"]})
    conf.environment_type, conf.results_dir = SameInterpreter.tool_name, str(folder)
    conf.benchmark_dir = str(Path(__file__).with_name("asv_suite"))
    conf.env_dir = str(project.root / ".asv" / "env")
    if (file := project.root / "asv.conf.json").is_file():
        existing = Config.load(str(file))
        conf.matrix = existing.matrix if existing.environment_type == conf.environment_type else {}
    return conf


def _filtered(jobs: Jobs, wanted: Callable[[str, str], bool]) -> Jobs:
    left = {commit: [n for n in names if wanted(commit, n)] for commit, names in jobs.items()}
    return {commit: names for commit, names in left.items() if names}


def _batches(jobs: Jobs, size: int) -> Iterator[tuple[int, Jobs]]:
    for start in range(0, len(jobs), size):
        yield start, dict(islice(jobs.items(), start, start + size))
