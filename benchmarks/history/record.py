"""`make history`: time each kernel's highest rung at the commits that changed its code."""

import argparse
import json
import math
import re
import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from asv.commands.run import Run
from asv.results import iter_results_for_machine

from benchmarks.history.machine import describe
from benchmarks.history.revisions import Kernel, git, kernels_at
from benchmarks.history.session import choose_kernels, run_asv, time_name
from vecladder.errors import UsageError
from vecladder.results.history import read_history
from vecladder.units import duration


@dataclass
class Job:
    commit: str
    kernels: list[str]


def plan(kernels: list[str], latest: int | None = None) -> list[Job]:
    """What to run, in the order that leaves the most telling history if time runs out.

    First come the commits that gave a kernel a rung, and its last change. Then come the others,
    those that touch few kernels first: they are the tuning steps, and the cheapest.
    """
    changes: list[tuple[str, str, bool]] = []
    before: dict[str, Kernel] = {}
    for commit in git("rev-list", "--first-parent", "--reverse", "HEAD", "--", "impls").split():
        now = kernels_at(commit)
        for name in kernels:
            if name in now and now[name] != (old := before.get(name)):
                changes.append((commit, name, old is None or old.rungs != now[name].rungs))
        before = now

    commits = list(dict.fromkeys(commit for commit, _, _ in changes))[-(latest or 0) :]
    last = {name: commit for commit, name, _ in changes}
    milestones: dict[str, list[str]] = defaultdict(list)
    others: dict[str, list[str]] = defaultdict(list)
    for commit, name, new_rungs in changes:
        if commit in commits:
            (milestones if new_rungs or last[name] == commit else others)[commit].append(name)
    narrow_first = sorted(others.items(), key=lambda job: len(job[1]))
    return [Job(*job) for job in [*milestones.items(), *narrow_first]]


def record(jobs: list[Job], folder: Path, machine: str, minutes: float) -> list[str]:
    """Run what `folder` does not hold yet. Returns a line on whatever is still missing."""
    deadline = time.monotonic() + 60 * minutes
    read_history(folder)  # refuse damaged files now
    run_asv(Run, folder, [], machine)  # only discovers: today's workloads decide what is reused
    jobs = _not_recorded(jobs, folder, machine)
    done = 0
    for job in jobs:
        if time.monotonic() > deadline:
            break
        done += 1
        print(f"\n{done} of {len(jobs)}: {git('log', '-1', '--format=%h %s', job.commit)}")
        names = map(_benchmark, job.kernels)
        run_asv(Run, folder, names, machine, range_spec=[job.commit], show_stderr=True)
    failed = _not_recorded(jobs[:done], folder, machine)
    missing = [f"Failed at {job.commit[:8]}: {' '.join(job.kernels)}" for job in failed]
    if left := len(jobs) - done:
        missing.append(f"Out of time, with {left} of the runs left: repeat the command to go on.")
    return missing


def _not_recorded(jobs: list[Job], folder: Path, machine: str) -> list[Job]:
    """A failure is tried again: the machine may have caused it."""
    benchmarks = json.loads((folder / "benchmarks.json").read_bytes())
    recorded = {
        (results.commit_hash, name)
        for results in iter_results_for_machine(str(folder), machine)
        for name in results.get_result_keys(benchmarks)
        if results.get_result_value(name, []) != [None]
    }
    return [
        Job(job.commit, kernels)
        for job in jobs
        if (kernels := [k for k in job.kernels if (job.commit, _benchmark(k)) not in recorded])
    ]


def _benchmark(kernel: str) -> str:
    return time_name(kernel, "highest")


def _summary(folder: Path, kernels: list[str]) -> str:
    lines = []
    for series in read_history(folder).series:
        if series.rung == "highest" and series.kernel in kernels:
            times = " → ".join(duration(seconds) for seconds in series.seconds if seconds)
            lines.append(f"{series.kernel} at n={series.n:,} on {series.machine}: {times}")
    return "\n".join(lines)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.history.record", description=__doc__)
    parser.add_argument("kernels", nargs="*", help="default: all")
    parser.add_argument("--commits", type=int, help="only the latest so many that changed them")
    parser.add_argument("--minutes", type=float, default=math.inf, help="then start no more")
    parser.add_argument("--machine", default=describe()["machine"], help="default: %(default)s")
    parser.add_argument("--out", type=Path, default=Path("reports/history"), help="the folder")
    parser.add_argument("--dry-run", action="store_true", help="only list commits and kernels")
    options = parser.parse_args(arguments)
    if options.commits is not None and options.commits < 1:
        parser.error("--commits must be at least 1")
    if not re.fullmatch(r"\w[\w.-]*", options.machine):
        parser.error("--machine names a folder: use letters, digits, dots and dashes")
    try:
        kernels = choose_kernels(options.kernels, kernels_at("HEAD"))
        jobs = plan(kernels, options.commits)
        if options.dry_run:
            print("\n".join(f"{job.commit[:8]} {' '.join(job.kernels)}" for job in jobs))
            return 0
        missing = record(jobs, options.out, options.machine, options.minutes)
        print("", _summary(options.out, kernels), *missing, sep="\n")
    except (UsageError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
