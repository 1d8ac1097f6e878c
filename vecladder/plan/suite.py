"""Many ladder files, each in worker processes of its own."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Protocol

from vecladder.errors import CannotWrite, RungFailed, UsageError
from vecladder.load.targets import is_built_in
from vecladder.measure.derive import MachineLimits
from vecladder.measure.threads import crowding_notes
from vecladder.plan.check_and_time import check_and_time
from vecladder.plan.grid import GridOptions, carry_compilation, combinations, narrowed
from vecladder.plan.repeat import repeat_command
from vecladder.results.model import LadderResult, Results, params_label
from vecladder.results.store import make_encodable
from vecladder.settings import Settings
from vecladder.worker.bench import Bench
from vecladder.worker.manager import Worker


class ProgressListener(Protocol):
    def step(self, ladder: str, step: str) -> None: ...
    def finished(self, ladder: LadderResult) -> None: ...


def run_suite(
    files: list[Path],
    settings: Settings,
    results: Results,
    listener: ProgressListener,
    save: Callable[[], None] = lambda: None,
    grid_options: GridOptions | None = None,
) -> None:
    """Fills `results` as it goes, so whatever ends it early leaves the finished sizes there."""
    suite = _Suite(settings, grid_options or GridOptions(), results, listener, save)
    for file, name in zip(files, _distinct_names(files), strict=True):
        suite.run_file(file, name)


@dataclass
class _Suite:
    settings: Settings
    grid_options: GridOptions
    results: Results
    listener: ProgressListener
    save: Callable[[], None]
    limits_by_threads: dict[int, MachineLimits] = field(default_factory=dict)

    def run_file(self, file: Path, name: str) -> None:
        self.listener.step(name, "loading")
        threads, first = self.grid_options.threads, len(self.results.ladders)
        start = replace(self.settings, threads=next(iter(threads), self.settings.threads))
        with self._recording_a_problem(LadderResult(name)), ExitStack() as stack:
            workers = [
                stack.enter_context(closing(Worker(file, start, max(threads, default=0))))
                for _ in range(start.processes)
            ]
            # All have loaded before the first call is timed.
            outline, *_ = [worker.run(Bench.outline) for worker in workers]
            for settings in combinations(
                narrowed(outline.grid, self.grid_options.params), start, threads
            ):
                with self._recording_a_problem(LadderResult(name, params=dict(settings.params))):
                    self._run_combination(file, name, workers, settings, first)

    def _run_combination(
        self, file: Path, name: str, workers: list[Worker], settings: Settings, first: int
    ) -> None:
        ladders = self.results.ladders
        position = len(ladders)
        label = f"{name}, {params_label(settings.params)}" if settings.params else name

        def keep(ladder: LadderResult) -> None:
            carry_compilation(ladders[first:position], ladder)
            ladders[position:] = [ladder]

        def step(text: str) -> None:
            self.listener.step(label, text)
            if len(ladders) > position:
                self.save()

        for worker in workers if settings.params else ():
            worker.use(settings)
        outline, *_ = [worker.run(Bench.outline) for worker in workers]
        outline.result.name, outline.result.params = name, dict(settings.params)
        threads, limits = settings.threads or self.results.environment.threads, None
        if settings.timing:
            outline.result.notes += crowding_notes(threads)
            limits = self._machine_limits(threads, step) if outline.declares_work else None
        repeat = partial(repeat_command, file, settings)
        check_and_time(workers, outline, settings, repeat, keep, step, limits=limits)
        self._finish()

    def _machine_limits(self, threads: int, step: Callable[[str], None]) -> MachineLimits:
        """Only those for the thread count that the results record are saved with them."""
        if threads not in self.limits_by_threads:
            step("measuring the machine")
            with closing(Worker(None, Settings(threads=threads))) as worker:
                self.limits_by_threads[threads] = limits = worker.machine_limits()
            if threads == (environment := self.results.environment).threads:
                environment.bytes_per_second, environment.flops_per_second = limits
        return self.limits_by_threads[threads]

    @contextmanager
    def _recording_a_problem(self, blank: LadderResult) -> Iterator[None]:
        """If the ladder cannot be run, record why in place of its result, and go on."""
        position = len(self.results.ladders)
        try:
            yield
        except CannotWrite:
            raise
        except (UsageError, RungFailed) as error:
            why = f"its process {error.summary}" if isinstance(error, RungFailed) else str(error)
            self.results.ladders[position:] = [replace(blank, problem=why)]
            self._finish()

    def _finish(self) -> None:
        self.listener.finished(make_encodable(self.results.ladders[-1]))
        self.save()


def _distinct_names(files: list[Path]) -> list[str]:
    stems = Counter(file.stem for file in files)
    return [
        file.stem if stems[file.stem] == 1 or is_built_in(file) else file.as_posix()
        for file in files
    ]
