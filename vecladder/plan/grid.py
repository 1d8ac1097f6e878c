"""A ladder's `PARAMS` and the thread counts, as the list of combinations to go through."""

import ast
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from vecladder.errors import UsageError
from vecladder.results.model import LadderResult, Parameter
from vecladder.settings import Settings

MOST_COMBINATIONS = 100
_FULL_BUDGETS = 12

Grid = Mapping[str, Sequence[Parameter]]


@dataclass(frozen=True)
class GridOptions:
    """What the command line adds to each ladder's grid, or narrows it to."""

    threads: Sequence[int] = ()
    params: Mapping[str, Sequence[str]] = field(default_factory=dict)


def combinations(
    grid: Grid, settings: Settings, thread_counts: Sequence[int] = ()
) -> list[Settings]:
    """The settings for each combination; with no grid, just `settings`.

    Their `params` are what the `LadderResult` should have. With several `thread_counts` that
    includes "threads", which changes least often.
    """
    threads = {"threads": thread_counts} if len(thread_counts) > 1 else {}
    axes: dict[str, Sequence[Any]] = {**threads, **grid}
    names = [*grid, *threads]
    if (count := math.prod(map(len, axes.values()))) > MOST_COMBINATIONS:
        lengths = " × ".join(f"{len(axes[name]):,} of {name}" for name in names)
        raise UsageError(
            f"{lengths} make {count:,} combinations, and the limit is {MOST_COMBINATIONS}: "
            "list fewer, or fix one with --param NAME=VALUE"
        )
    share = settings.budget_share * budget_share(count)
    return [
        replace(
            settings,
            params={name: chosen[name] for name in names},
            threads=chosen.get("threads") or next(iter(thread_counts), settings.threads),
            budget_share=share,
        )
        for values in itertools.product(*axes.values())
        for chosen in [dict(zip(axes, values, strict=True))]
    ]


def budget_share(count: int) -> float:
    """The part of the budget that each of so many ladders or combinations gets."""
    return min(1.0, _FULL_BUDGETS / max(count, 1))


def narrowed(grid: Grid, typed: Mapping[str, Sequence[str]]) -> Grid:
    """`grid` with the values from the command line in place of its own."""
    if unknown := [name for name in typed if name not in grid]:
        known = f"PARAMS has only {', '.join(grid)}" if grid else "the file sets no PARAMS"
        raise UsageError(f"--param names {unknown[0]}, but {known}")
    return {
        name: [_value(text, values) for text in typed[name]] if name in typed else values
        for name, values in grid.items()
    }


def as_typed(value: Parameter) -> str:
    """The text that `narrowed` reads as this value."""
    plain = not isinstance(value, str) or _value(value, ()) == value
    return str(value) if plain else repr(value)


def carry_compilation(earlier: Sequence[LadderResult], later: LadderResult) -> None:
    """Give `later` the compile times that it was spared only because `earlier` had paid them."""
    compiled = {rung.name: rung for one in earlier for rung in one.rungs if rung.compile_seconds}
    for rung in later.rungs:
        if (before := compiled.get(rung.name)) and not rung.compile_seconds:
            rung.first_call, rung.first_call_seconds = before.first_call, before.first_call_seconds
            rung.compile_seconds, rung.compiled_at = before.compile_seconds, before.compiled_at


def _value(text: str, listed: Sequence[Parameter]) -> Parameter:
    """The listed value that prints as `text`, or else a Python literal, or else the text."""
    if matching := [value for value in listed if str(value) == text]:
        return min(matching, key=lambda value: isinstance(value, str))
    try:
        value = ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return text
    return value if isinstance(value, Parameter) else text
