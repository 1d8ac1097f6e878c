"""The optional constants of a ladder file, each checked as it is read."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import msgspec
import numpy as np

from vecladder.errors import UsageError
from vecladder.load.ladder import CheckOptions, Function, Ladder, Rung
from vecladder.results.model import Parameter, Publication
from vecladder.settings import INPUT_KINDS, checked_sizes, checked_tolerance

Constants = Mapping[str, Any]


def read_constants(constants: Constants, ladder: Ladder) -> None:
    """All but `SIZES` and `PARAMS`, which are needed before the rungs are known."""
    names = list(ladder.rungs)
    ladder.size_label = str(constants.get("SIZE_LABEL", "n"))
    ladder.replaces = str(constants.get("REPLACES", ""))
    ladder.tolerance = checked_tolerance(constants.get("CHECK_RTOL"), constants.get("CHECK_ATOL"))
    ladder.check = check_options(
        *(constants.get(f"CHECK_{name}") for name in ("ALSO", "NEVER", "CANONICAL", "RANDOM"))
    )
    ladder.rungs = with_rung_options(
        ladder.rungs, _table(constants, "PREPARE", names), constants.get("HAND_TUNED", ())
    )
    ladder.max_slowdown = slowdown = constants.get("MAX_SLOWDOWN")
    if slowdown is not None and not (isinstance(slowdown, Real) and float(slowdown) > 1):
        raise UsageError(f"MAX_SLOWDOWN must be a ratio above 1, such as 1.2, not {slowdown!r}")
    for name, largest in _table(constants, "MAX_SIZE", names).items():
        (ladder.max_size[name],) = checked_sizes([largest], f"MAX_SIZE for {name}")
    ladder.work = _table(constants, "WORK", ["bytes", "flops"])
    published = _table(constants, "PUBLISHED", names)
    try:
        ladder.published = {name: (int(n), float(time)) for name, (n, time) in published.items()}
        for amount in ladder.work.values():
            float(amount(1))
    except Exception as error:
        raise UsageError(
            f"WORK must hold functions of n, and PUBLISHED pairs of (n, seconds): {error}"
        ) from None
    try:
        ladder.published_in = msgspec.convert(constants.get("PUBLISHED_IN"), Publication | None)
    except msgspec.ValidationError as error:
        raise UsageError(f"PUBLISHED_IN takes a title, a year and a url: {error}") from None


def with_rung_options(
    rungs: dict[str, Rung], prepare: Mapping[str, Function], hand_tuned: Any
) -> dict[str, Rung]:
    tuned = checked_names(hand_tuned, "HAND_TUNED", list(rungs))
    checked_names(list(prepare), "PREPARE", list(rungs))
    if not all(map(callable, prepare.values())):
        raise UsageError("PREPARE must hold functions, from setup's arguments to a rung's")
    return {name: Rung(name, r.call, prepare.get(name), name in tuned) for name, r in rungs.items()}


def check_options(also: Any, never: Any, canonical: Any, random: Any) -> CheckOptions:
    also = checked_names(also, "CHECK_ALSO", INPUT_KINDS)
    never = checked_names(never, "CHECK_NEVER", INPUT_KINDS)
    if both := [kind for kind in also if kind in never]:
        raise UsageError(f"{both[0]!r} is in both CHECK_ALSO and CHECK_NEVER")
    if canonical is not None and not callable(canonical):
        raise UsageError("CHECK_CANONICAL must be a function of (result, *arguments)")
    if not isinstance(random, bool | None):
        raise UsageError(f"CHECK_RANDOM must be True or False, not {random!r:.80}")
    return CheckOptions(also, never, canonical, bool(random))


def checked_names(given: Any, constant: str, known: Sequence[str]) -> tuple[str, ...]:
    """One name, or several."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    names = tuple(given) if several else () if given is None else (given,)
    if unknown := [name for name in names if name not in known]:
        raise UsageError(f"{constant} has {unknown[0]!r:.80}; it takes {', '.join(known)}")
    return names


def checked_grid(params: Any, setup: Function) -> dict[str, list[Parameter]]:
    """`PARAMS`, unless `setup` takes none of its keys: the name is then the file's own business."""
    if not isinstance(params, Mapping) or not params:
        return {}
    signature = inspect.signature(setup)
    refused = [key for key in params if not _takes_keyword(signature, key)]
    lists = [isinstance(values, list | tuple | range | np.ndarray) for values in params.values()]
    if len(refused) == len(params) and not all(lists):
        return {}
    if refused:
        raise UsageError(f"PARAMS has the key {refused[0]!r}, which setup does not take")
    if "threads" in params:
        raise UsageError("PARAMS cannot have the key 'threads': vary that with --threads 1,2")
    grid = {}
    for key, is_list in zip(params, lists, strict=True):
        values = (
            [v.item() if isinstance(v, np.generic) else v for v in params[key]] if is_list else []
        )
        if not values or not all(isinstance(value, Parameter) for value in values):
            raise UsageError(
                f"PARAMS[{key!r}] must list numbers or text, such as [2, 50] or "
                f'["float32", "float64"], not {params[key]!r:.80}'
            )
        grid[key] = list(dict.fromkeys(values))
    return grid


def _takes_keyword(signature: inspect.Signature, key: Any) -> bool:
    try:
        signature.bind_partial(1, **{key: None})
    except TypeError:
        return False
    return True


def _table(constants: Constants, name: str, keys: list[str]) -> Mapping[str, Any]:
    """A constant that is a dict. Any other value under that name is the file's own business."""
    table = constants.get(name)
    if not isinstance(table, Mapping):
        return {}
    if unknown := [key for key in table if key not in keys]:
        raise UsageError(f"{name} has the key {unknown[0]!r}; it takes {', '.join(keys)}")
    return table
