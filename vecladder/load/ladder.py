"""The one concept: a `setup` and the functions that should all give the same result."""

import functools
import inspect
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from vecladder.errors import UsageError
from vecladder.results.model import LadderResult, Parameter, Publication, RungResult
from vecladder.settings import INPUT_KINDS, Tolerance

Arguments = tuple[Any, ...]
Function = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Rung:
    name: str
    call: Function
    prepare: Function | None = None
    """From `setup`'s arguments to this rung's, outside the timing."""
    hand_tuned: bool = False

    def prepared(self, arguments: Arguments) -> Arguments:
        return as_arguments(self.prepare(*arguments)) if self.prepare else arguments

    def argument_names(self, count: int) -> list[str]:
        code = getattr(plain_function(self.call), "__code__", None)
        names = (
            code.co_varnames[: code.co_argcount] if inspect.isroutine(self.call) and code else ()
        )
        names = names[inspect.ismethod(self.call) :]
        keywords = self.keywords
        positions = range(count - len(keywords))
        return [*(names[i] if i < len(names) else str(i + 1) for i in positions), *keywords]

    @property
    def keywords(self) -> tuple[str, ...]:
        """The names under which its last arguments are passed on."""
        return getattr(self.call, "keywords", ()) if inspect.isfunction(self.call) else ()


@dataclass(frozen=True)
class CheckOptions:
    also: tuple[str, ...] = ()
    """The kinds of varied input on which a difference is a disagreement."""
    never: tuple[str, ...] = ()
    canonical: Function | None = None
    random: bool = False

    @property
    def varies(self) -> bool:
        return not self.random and set(self.never) != set(INPUT_KINDS)


@dataclass
class Outline:
    """What the process that plans the work knows of a ladder: data, and none of its code."""

    result: LadderResult
    """Names and sources, with everything else still to be found."""
    sizes: tuple[int, ...] | None
    max_size: dict[str, int]
    maybe_helpers: list[str]
    declares_work: bool
    grid: dict[str, list[Parameter]]
    max_slowdown: float | None
    check: CheckOptions
    """Less its function."""


@dataclass(eq=False)
class Ladder:
    name: str
    setup: Function
    rungs: dict[str, Rung]
    doc: str = ""
    sizes: tuple[int, ...] | None = None
    size_label: str = "n"
    max_size: dict[str, int] = field(default_factory=dict)
    tolerance: Tolerance | None = None
    work: Mapping[str, Callable[[int], float]] = field(default_factory=dict)
    published: Mapping[str, tuple[int, float]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    maybe_helpers: list[str] = field(default_factory=list)
    """Rungs that other rungs call. Only their results can tell whether they are meant as rungs."""
    grid: dict[str, list[Parameter]] = field(default_factory=dict)
    params: dict[str, Parameter] = field(default_factory=dict)
    """The combination from `grid` that `setup` is bound to."""
    max_slowdown: float | None = None
    replaces: str = ""
    single_input: bool = False
    check: CheckOptions = field(default_factory=CheckOptions)
    published_in: Publication | None = None

    def with_params(self, params: Mapping[str, Parameter]) -> "Ladder":
        """With `setup` bound to one combination. A name left out takes its first value."""
        chosen = {name: params.get(name, values[0]) for name, values in self.grid.items()}
        if not chosen:
            return self
        return replace(self, setup=functools.partial(self.setup, **chosen), params=chosen)

    def outline(self) -> Outline:
        rungs = [
            RungResult(
                name,
                doc=inspect.getdoc(plain_function(rung.call)) or "",
                source=_source(rung.call),
                published=self.published.get(name),
                hand_tuned=rung.hand_tuned,
            )
            for name, rung in self.rungs.items()
        ]
        result = LadderResult(
            self.name,
            self.doc,
            self.size_label,
            rungs=rungs,
            notes=[*self.notes],
            params=dict(self.params),
            single_input=self.single_input,
            replaces=self.replaces,
            published_in=self.published_in,
            tolerance=self.tolerance or "derived",
        )
        return Outline(
            result,
            self.sizes,
            self.max_size,
            self.maybe_helpers,
            bool(self.work),
            self.grid,
            self.max_slowdown,
            replace(self.check, canonical=None),
        )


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


def as_arguments(made: Any) -> Arguments:
    """A tuple holds the arguments; any other value is the only one."""
    return made if isinstance(made, tuple) else (made,)


def plain_function(function: Any) -> Any:
    """The function as it was written, from under Numba's, NumPy's and functools' wrappers."""
    if isinstance(function, functools.partial):
        return plain_function(function.func)
    for wrapped in ("py_func", "pyfunc", "__wrapped__"):
        if callable(inner := getattr(function, wrapped, None)):
            return plain_function(inner)
    return function


def can_take(function: Function, count: int) -> bool:
    if getattr(getattr(function, "ufunc", None), "nin", None) == count:
        return True  # guvectorize makes the output that its source takes as one more argument
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # some compiled functions do not say
        return True
    try:
        signature.bind(*range(count))
    except TypeError:
        return False
    return True


def _name(function: Any) -> str:
    return str(getattr(plain_function(function), "__name__", type(function).__name__)).strip("<>")


def _source(function: Function) -> str:
    try:
        return textwrap.dedent(inspect.getsource(plain_function(function)))
    except (OSError, TypeError):  # typed at a prompt, or not written in Python
        return ""
