"""A ladder: a `setup`, and the functions that should all give the same result."""

import functools
import inspect
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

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
        """For messages. An argument whose name cannot be found gets its number."""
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
    """The `CHECK_` constants of a ladder file, but for the tolerance."""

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
    """Without `canonical`, which is code."""


@dataclass(eq=False)
class Ladder:
    """Most fields hold the constant of the same name, as docs/ladders.md describes it."""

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

    @property
    def reference(self) -> Rung:
        return next(iter(self.rungs.values()))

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
            tolerance=self.tolerance or ("distribution" if self.check.random else "derived"),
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


def _source(function: Function) -> str:
    try:
        return textwrap.dedent(inspect.getsource(plain_function(function)))
    except (OSError, TypeError):  # typed at a prompt, or not written in Python
        return ""
