"""Templates to text. The report and the studies share one look, that of `base.html`."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from vecladder import units

_PACKAGE = Path(__file__).parents[1]
# In letters. A table takes the first that holds it, and where it has less room, stacks its cells.
_TABLE_WIDTHS = (28, 36, 42, 48, 54, 60, 70, 82, 90, 100, 110, 120, 140, 100_000)


def render(template_name: str, **context: Any) -> str:
    """Whatever a template prints is escaped."""
    return _environment().get_template(template_name).render(**context)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader([_PACKAGE / part / "templates" for part in ("report", "study")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        counted=units.counted,
        sentence=lambda text: f"{text[:1].upper()}{text[1:]}.",
    )
    environment.globals["table_widths"] = _TABLE_WIDTHS
    return environment
