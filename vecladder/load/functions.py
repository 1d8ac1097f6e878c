"""From functions given in Python, as to `compare`, to a `Ladder`."""

import functools
import inspect
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from vecladder.errors import UsageError
from vecladder.load.constants import with_rung_options
from vecladder.load.ladder import Function, Ladder, Rung, plain_function


def ladder_of(
    functions: Iterable[Function] | Mapping[str, Function],
    setup: Function | None = None,
    name: str | None = None,
    *,
    args: Any = None,
    kwargs: Mapping[str, Any] | None = None,
    prepare: Mapping[str, Function] | None = None,
    fewest_rungs: int = 2,
) -> Ladder:
    """A ladder of functions given in Python. Those that share a name get a number."""
    if isinstance(functions, Mapping):
        names, calls = [str(key) for key in functions], list(functions.values())
    else:
        calls = list(functions) if isinstance(functions, Iterable) else [functions]
        names = [_name(call) for call in calls]
    if len(calls) < fewest_rungs or not all(map(callable, calls)):
        raise UsageError(
            "give at least two functions: the reference, then each rewrite of it"
            if fewest_rungs > 1
            else "give a function, or several"
        )
    single_input = args is not None or kwargs is not None
    if single_input and setup is not None:
        raise UsageError("give either setup, or args and kwargs")
    if single_input:
        setup, keywords = _setup_for(args, kwargs or {})
        calls = [with_keywords(call, keywords) for call in calls]
        prepare = {key: with_keywords(call, keywords) for key, call in (prepare or {}).items()}
    if not callable(setup):
        raise UsageError(
            "setup must be a function of (n, rng) that returns the arguments; "
            "for data that you already have, give args=(...)"
        )
    uses = Counter(names)
    names = [name if uses[name] == 1 else f"{name} #{i}" for i, name in enumerate(names, 1)]
    rungs = {name: Rung(name, call) for name, call in zip(names, calls, strict=True)}
    for key in prepare or () if single_input else ():
        if key in rungs:  # what its function returns is passed by position
            rungs[key] = Rung(key, getattr(rungs[key].call, "__wrapped__", rungs[key].call))
    rungs = with_rung_options(rungs, prepare or {}, ())
    sizes = (1,) if single_input else None
    return Ladder(name or names[0], setup, rungs, sizes=sizes, single_input=single_input)


def _setup_for(args: Any, kwargs: Mapping[str, Any]) -> tuple[Function, tuple[str, ...]]:
    """Keywords travel as the last arguments, so they are copied and compared like the others."""
    if not isinstance(args, tuple | None) or not isinstance(kwargs, Mapping):
        raise UsageError("args must be a tuple, as in args=(x,), and kwargs a dict")
    arguments = (*(args or ()), *kwargs.values())
    if any(inspect.isgenerator(argument) for argument in arguments):
        raise UsageError("a generator can be used only once: give a list in args, or use setup")
    return (lambda n: arguments), tuple(kwargs)


def with_keywords(function: Function, keywords: tuple[str, ...]) -> Function:
    if not keywords:
        return function
    last = -len(keywords)

    @functools.wraps(function, updated=())
    def call(*arguments: Any) -> Any:
        return function(*arguments[:last], **dict(zip(keywords, arguments[last:], strict=True)))

    call.keywords = keywords  # type: ignore[attr-defined]
    return call


def _name(function: Any) -> str:
    return str(getattr(plain_function(function), "__name__", type(function).__name__)).strip("<>")
