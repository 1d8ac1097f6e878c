"""Many ladder files, each in worker processes of its own."""

import shlex
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Protocol

from vecladder.errors import CannotWrite, RungFailed, UsageError
from vecladder.load.targets import is_built_in
from vecladder.plan.check_and_time import check_and_time
from vecladder.results.model import Environment, Failure, LadderResult, Results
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
) -> None:
    """Fills `results` as it goes, so whatever ends it early leaves the finished sizes there."""
    for file, name in zip(files, _distinct_names(files), strict=True):
        position = len(results.ladders)

        def keep(ladder: LadderResult, position: int = position) -> None:
            results.ladders[position:] = [ladder]

        def step(text: str, name: str = name, position: int = position) -> None:
            listener.step(name, text)
            if len(results.ladders) > position:
                save()

        try:
            _run_file(file, name, settings, results.environment, keep, step)
        except CannotWrite:
            raise
        except UsageError as error:
            keep(LadderResult(name, problem=str(error)))
        except RungFailed as failed:
            keep(LadderResult(name, problem=f"its process {failed.summary}"))
        listener.finished(make_encodable(results.ladders[position]))
        save()


def _run_file(
    file: Path,
    name: str,
    settings: Settings,
    environment: Environment,
    keep: Callable[[LadderResult], None],
    step: Callable[[str], None],
) -> None:
    step("loading")
    with ExitStack() as stack:
        workers = [
            stack.enter_context(closing(Worker(file, settings))) for _ in range(settings.processes)
        ]
        # All have loaded before the first call is timed.
        outline, *_ = [worker.run(Bench.outline) for worker in workers]
        outline.result.name = name
        if settings.timing and outline.declares_work and not environment.bytes_per_second:
            step("measuring the machine")
            with closing(Worker(None, Settings(threads=settings.threads))) as gauge:
                environment.bytes_per_second, environment.flops_per_second = gauge.machine_limits()
        repeat = partial(_repeat_command, file, settings)
        check_and_time(workers, outline, settings, environment, repeat, keep, step)


def _repeat_command(file: Path, settings: Settings, failure: Failure) -> str:
    target = file.stem if is_built_in(file) else f"./{file}" if str(file)[0] == "-" else str(file)
    words: list[object] = [
        "vecladder",
        "check",
        target,
        "--sizes",
        failure.n,
        "--seed",
        failure.seed,
    ]
    if settings.tolerance:
        words += ["--rtol", settings.tolerance.rtol, "--atol", settings.tolerance.atol]
    if settings.strict:
        words += ["--strict"]
    if settings.threads:
        words += ["--threads", settings.threads]
    if settings.timeout != Settings.timeout:
        words += ["--timeout", f"{settings.timeout:g}"]
    if settings.memory_limit:
        words += ["--memory", f"{settings.memory_limit / 1e9:g}"]
    return shlex.join(map(str, words))


def _distinct_names(files: list[Path]) -> list[str]:
    stems = [file.stem for file in files]
    return [
        file.stem if stems.count(file.stem) == 1 or is_built_in(file) else str(file)
        for file in files
    ]
