"""Templates to text. The report and the studies share one look, that of `base.html`."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from vecladder import units

_PACKAGE = Path(__file__).parents[1]


def render(template_name: str, **context: Any) -> str:
    """Whatever an HTML template prints is escaped. The formatters of `units` are filters."""
    return _environment().get_template(template_name).render(**context)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader([_PACKAGE / part / "templates" for part in ("report", "study")]),
        autoescape=select_autoescape(disabled_extensions=["md"], default=True),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        duration=units.duration,
        memory=units.memory,
        times=units.times,
        three_digits=units.three_digits,
        grouped="{:,}".format,
    )
    return environment
