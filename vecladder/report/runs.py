"""Several runs side by side: what differs between them, and which was faster."""

from collections.abc import Iterator
from dataclasses import dataclass

from vecladder.measure.derive import shared_points
from vecladder.measure.statistics import Measurement, is_unstable, speed_verdict, speedup
from vecladder.report import facts, ranking
from vecladder.report.contents import Contents, Kernel, ShownRun
from vecladder.report.tables import PrintedTable, table_of
from vecladder.report.verdicts import rung_label, tolerance
from vecladder.results.model import Estimate, LadderResult, Point, SpeedVerdict
from vecladder.units import counted, duration, listed, memory, three_digits, times

_DIFFER_BETWEEN_ANY_RUNS = ("Measured", "Memory bandwidth", "Arithmetic speed")
_TOO_CLOSE: SpeedVerdict = "no clear difference"


@dataclass(frozen=True)
class RunChange:
    """One rung in a later run against the first, at the largest size that both timed."""

    kernel: str
    params: str
    rung: str
    size: str
    run: ShownRun
    before: Point
    after: Point

    @property
    def speedup(self) -> Estimate:
        # Without their samples, since two runs share no rounds.
        return speedup(*(Measurement([], point.seconds) for point in (self.after, self.before)))

    @property
    def unstable(self) -> bool:
        return self.before.unstable or self.after.unstable or is_unstable(self.speedup)

    @property
    def outcome(self) -> SpeedVerdict:
        """A machine drifts between two runs by far more than the interval of either shows.

        So the times must also differ by as much as two single calls would have to.
        """
        verdict = speed_verdict(self.speedup)
        return verdict if verdict == speed_verdict(Estimate(self.speedup.value)) else _TOO_CLOSE


def changes(kernel: Kernel, first: ShownRun) -> Iterator[RunChange]:
    for params, ((earliest, base), *later) in kernel.combinations.items():
        earlier = {rung.name: rung for rung in ranking.timed(base) if earliest is first}
        for run, ladder in later:
            for rung in (each for each in ranking.timed(ladder) if each.name in earlier):
                for before, after in shared_points(earlier[rung.name], rung)[-1:]:
                    size = "" if ladder.single_input else f"{after.n:,}"
                    label = rung_label(rung)
                    yield RunChange(kernel.name, params, label, size, run, before, after)


def which_was_faster(contents: Contents, kernels: list[Kernel]) -> Iterator[str]:
    """A sentence for each run after the first."""
    first, *later = contents.ladder_runs
    found = [change for kernel in kernels for change in changes(kernel, first)]
    for run in later:
        mine = [change for change in found if change.run is run]
        clauses, timings = [], counted(len(mine), "timing")
        for outcome, extreme in (("faster", max), ("slower", min)):
            if alike := [change for change in mine if change.outcome == outcome]:
                stable = [change for change in alike if not change.unstable]
                most = extreme(stable, key=lambda change: change.speedup.value, default=None)
                example = _example(most, len(kernels) > 1) if most else "unstable"
                clauses.append(f"{outcome} in {len(alike)} of {timings} ({example})")
        if mine:
            found_out = listed(clauses or [f"neither clearly faster nor slower in {timings}"])
            yield f"Against “{first.label}”, “{run.label}” is {found_out}."
        else:
            yield f"“{run.label}” and “{first.label}” timed no rung on the same input."


def _example(change: RunChange, name_the_kernel: bool) -> str:
    name = f"{change.kernel}.{change.rung}" if name_the_kernel else change.rung
    where = f" with {change.params}" if change.params else ""
    where += f" at n={change.size}" if change.size else ""
    return (
        f"{name}{where}, {times(change.speedup.value)} as fast: "
        f"{facts.time_text(change.after)} against {facts.time_text(change.before)}"
    )


def changes_table(contents: Contents, kernel: Kernel) -> PrintedTable:
    first = contents.ladder_runs[0]
    records = [
        {
            "rung": change.rung,
            "parameters": change.params,
            "n": change.size,
            "run": change.run.label,
            "its time": duration(change.after.seconds.value),
            f"time in {first.label}": duration(change.before.seconds.value),
            "speed-up": times(change.speedup.value),
            "remarks": f"{change.outcome}, unstable" if change.unstable else change.outcome,
        }
        for change in changes(kernel, first)
    ]
    caption = (
        "A speed-up above 1× is faster than the first run. A machine drifts between runs, so "
        "only a difference of over about 1.5× counts as clear. vecladder gate finds smaller ones."
    )
    return table_of(records, caption, words=("parameters", "run", "remarks"))


def environments(runs: list[ShownRun]) -> PrintedTable:
    """Each thing recorded about the machine and the software, with its value in every run."""
    return _by_run("", runs, _rows([_machine(run) for run in runs]))


def differences(contents: Contents) -> PrintedTable:
    """All that was recorded and is not the same in every run, the times apart."""
    runs = contents.ladder_runs
    rows = _rows([_machine(run) for run in runs])
    for kernel in contents.with_ladders:
        of_run = {run.number: ladders for run, ladders in kernel.by_run}
        found = _rows([_inputs_and_code(of_run.get(run.number, [])) for run in runs])
        if len(of_run) < len(runs):
            found = {"run": ["yes" if run.number in of_run else "no" for run in runs]}
        for label, row in found.items():
            rows[f"{kernel.name}: {label}"] = _versions(row) if label.startswith("code") else row
    differing = {
        label: row
        for label, row in rows.items()
        if len(set(row)) > 1 and label not in _DIFFER_BETWEEN_ANY_RUNS
    }
    return _by_run("differs", runs, differing)


def _inputs_and_code(ladders: list[LadderResult]) -> dict[str, str]:
    def joined(values: Iterator[str]) -> str:
        return "; ".join(dict.fromkeys(values))

    rungs = [rung for ladder in ladders for rung in ladder.rungs]
    described = {
        "sizes": joined(f"{n:,}" for ladder in ladders for n in ladder.sizes),
        "parameters": joined(f"{k}={v}" for each in ladders for k, v in each.params.items()),
        "tolerance": joined(map(tolerance, ladders)),
    }
    for name, rung in {rung.name: rung for rung in rungs}.items():
        described[f"code of {name}"] = rung.source
        # Helpers stand apart, since older results do not record them.
        described[f"code that {name} calls"] = "".join(source.text for source in rung.code[1:])
        described[f"verdict of {name}"] = joined(
            each.qualified_verdict for each in rungs if each.name == name
        )
    return described


def _versions(texts: list[str]) -> list[str]:
    distinct = list(dict.fromkeys(text for text in texts if text != "—"))
    return [text if text == "—" else f"version {distinct.index(text) + 1}" for text in texts]


def _rows(columns: list[dict[str, str]]) -> dict[str, list[str]]:
    labels = dict.fromkeys(label for column in columns for label in column if column[label])
    return {label: [column.get(label) or "—" for column in columns] for label in labels}


def _by_run(corner: str, runs: list[ShownRun], rows: dict[str, list[str]]) -> PrintedTable:
    labels = [run.label if len(runs) > 1 else "" for run in runs]
    return PrintedTable(
        [corner, *labels], [[name, *row] for name, row in rows.items()], words=labels
    )


def _machine(run: ShownRun) -> dict[str, str]:
    environment = run.results.environment
    reading, arithmetic = environment.bytes_per_second, environment.flops_per_second
    return {
        "Processor": environment.cpu,
        "Cores": str(environment.cores),
        "Threads": str(environment.threads),
        "Memory bandwidth": f"{memory(reading)}/s" if reading else "",
        "Arithmetic speed": f"{three_digits(arithmetic / 1e9)} GFLOP/s" if arithmetic else "",
        "System": environment.system,
        "BLAS": environment.blas,
        "Commit": environment.commit or "",
        "Seed": str(environment.seed),
        "Processes": str(environment.processes),
        "Measured": run.results.created.replace("T", " "),
        **environment.versions,
    }
