"""The pytest plugin. In a project without `[tool.vecladder]` it imports nothing further."""

import pytest

from vecladder.errors import UsageError
from vecladder.project.config import find_project


def pytest_configure(config: pytest.Config) -> None:
    try:
        if project := find_project(config.rootpath):
            from vecladder.pytest_plugin.collect import LadderPlugin

            config.pluginmanager.register(LadderPlugin(project, config))
    except UsageError as error:
        raise pytest.UsageError(str(error)) from None
