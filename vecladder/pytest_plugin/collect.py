"""Ladder files as pytest sees them: a test for each rung, or under --benchmark-only its timings."""

from collections.abc import Callable, Generator, Iterator
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import pytest

from vecladder.errors import UsageError
from vecladder.load.file import load_ladder
from vecladder.load.ladder import Ladder
from vecladder.load.targets import required_files
from vecladder.measure.threads import limited_threads
from vecladder.plan.grid import combinations
from vecladder.project.config import Project
from vecladder.project.ladders import label, ladder_name
from vecladder.pytest_plugin.budget import BenchmarkCase, CaseBudget
from vecladder.pytest_plugin.checks import (
    check_briefly,
    check_in_full,
    require_agreement,
    warn_of_differences,
)
from vecladder.pytest_plugin.timing import cases, time_case
from vecladder.results.model import LadderResult
from vecladder.settings import Settings

_SECONDS = 250  # with collecting and a last compilation, that stays under five minutes
_CASE = pytest.StashKey[BenchmarkCase]()


class LadderPlugin:
    """The hooks. They are registered only in a project that lists ladders."""

    def __init__(self, project: Project, config: pytest.Config) -> None:
        self.project, self.files = project, required_files(project)
        self.timing = bool(config.getoption("benchmark_only", False))
        self.budget = CaseBudget(_SECONDS, 0)
        config.addinivalue_line("markers", "vecladder: made from a ladder of [tool.vecladder]")
        # With no path on the command line, the ladders join whatever `testpaths` lists.
        if config.args_source != pytest.Config.ArgsSource.ARGS:
            here = config.invocation_params.dir.resolve()
            listed = [(here / argument).resolve() for argument in config.args]
            config.args += [
                str(path)
                for path in project.ladders
                if path.is_relative_to(here) and not any(map(path.is_relative_to, listed))
            ]

    @pytest.hookimpl(wrapper=True)
    def pytest_collect_file(
        self, file_path: Path, parent: pytest.Collector
    ) -> Generator[None, list[pytest.Collector], list[pytest.Collector]]:
        found = yield
        if file_path.suffix != ".py" or file_path.resolve() not in self.files:
            return found
        # pytest takes any file that is named on the command line for a module of tests.
        if not any(map(file_path.match, parent.config.getini("python_files"))):
            found = [node for node in found if type(node) is not pytest.Module]
        return [*found, LadderFile.from_parent(parent, path=file_path, plugin=self)]

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Every ladder's small sizes come first, so that a lack of time costs only large ones."""
        items.sort(key=lambda item: item.stash[_CASE].size_rank if _CASE in item.stash else -1)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.budget = CaseBudget(_SECONDS, sum(_CASE in item.stash for item in session.items))
        if isinstance(report := session.config.getoption("benchmark_json", None), Path):
            # Without the folder, pytest-benchmark would fail at the end.
            report.parent.mkdir(parents=True, exist_ok=True)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.budget.left_out:
            terminalreporter.section(f"left out to finish in {_SECONDS} s")
            terminalreporter.line(" ".join(map(str, self.budget.left_out)))
            terminalreporter.line("Choose fewer cases with -k to time these.")


class LadderFile(pytest.File):
    def __init__(self, *, plugin: LadderPlugin, **options: Any) -> None:
        super().__init__(**options)
        self._plugin = plugin
        self.add_marker("vecladder")

    def collect(self) -> Iterator[pytest.Item]:
        file = self.path.resolve()
        try:
            loaded = load_ladder(file)
            grid = combinations(loaded.grid, Settings())
        except UsageError as error:
            raise self.CollectError(str(error)) from None
        loaded.name = ladder_name(file, self._plugin.files, self._plugin.project)
        for ladder in (loaded.with_params(settings.params) for settings in grid):
            if self._plugin.timing:
                checked = cache(partial(check_briefly, self._short_path, ladder))
                yield from (self._timing(ladder, case, checked) for case in cases(ladder))
            else:
                for rung in ladder.rungs:
                    test = partial(self._test_agreement, ladder, rung)
                    yield AgreementTest.from_parent(
                        self, name=label(rung, ladder.params), test=test
                    )

    def _timing(
        self, ladder: Ladder, case: BenchmarkCase, checked: Callable[[], LadderResult]
    ) -> pytest.Item:
        def test_rung(benchmark: Any) -> None:
            require_agreement(checked(), case.rung)  # a wrong result has no speed
            with limited_threads(None):  # a container's quota, which the libraries do not see
                time_case(benchmark, ladder, case, self._plugin.budget)

        item = pytest.Function.from_parent(self, name=str(case), callobj=test_rung)
        item.stash[_CASE] = case
        return item

    def _test_agreement(self, ladder: Ladder, rung: str) -> None:
        result = next((r for r in self._checked if r.params == ladder.params), self._checked[-1])
        warn_of_differences(require_agreement(result, rung), self.path)

    @cached_property
    def _checked(self) -> list[LadderResult]:
        return check_in_full(self._short_path, self.config.getini("pythonpath"))

    @property
    def _short_path(self) -> Path:
        """For the command that a failure suggests."""
        here = Path.cwd()
        return self.path.relative_to(here) if self.path.is_relative_to(here) else self.path


class AgreementTest(pytest.Item):
    def __init__(self, *, test: Callable[[], None], **options: Any) -> None:
        super().__init__(**options)
        self._test = test

    def runtest(self) -> None:
        self._test()

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.stem}: {self.name}"
