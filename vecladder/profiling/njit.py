"""What `numba.njit` makes of a Python loop as it stands."""

import functools
import inspect
import linecache
import re
import warnings
from dataclasses import dataclass, field, replace
from types import FunctionType
from typing import Any

from vecladder.check.recompile import bare_copy
from vecladder.load.call_graph import names_in
from vecladder.load.functions import with_keywords
from vecladder.load.ladder import Function, Ladder, Rung
from vecladder.measure.calls import observed_call
from vecladder.profiling.sources import UserFunction, code_of
from vecladder.worker.bench import Bench

# Patterns in Numba's messages, and what is said in their place.
_REASONS = {
    "yield in a closure": "it takes a loop or a list comprehension, but no generator expression",
    r"Type of variable '(\w+)' cannot be determined": "it cannot tell the type of {}",
    r"Untyped global name '(\w+)'": "it cannot use {}",
    r"(?:Unknown attribute|Use of unsupported NumPy function) '([\w.]+)'": "it does not support {}",
    r"function Function\(<.*?(\w+)(?: at \w+)?'?>\) found for signature:\s+>>> \w+(\(.*\))": (
        "it does not support {}{}"
    ),
}


def njit_name(name: str) -> str:
    return f"njit({name})"


def with_njit(ladder: Ladder) -> Ladder:
    """Adds a rung `njit(NAME)` for each plain function. It compiles only when it is called."""
    copies = {}
    for name, rung in ladder.rungs.items():
        function = rung.call.__wrapped__ if rung.keywords else rung.call  # type: ignore[attr-defined]
        if inspect.isfunction(function) and not hasattr(function, "__wrapped__"):
            call = with_keywords(_NjitCopy(function, ladder, name), rung.keywords)
            copies[njit_name(name)] = Rung(njit_name(name), call, rung.prepare)
    return replace(ladder, rungs=ladder.rungs | copies)


@dataclass(eq=False)
class _NjitCopy:
    function: FunctionType
    ladder: Ladder = field(repr=False)
    name: str

    @functools.cached_property
    def _compiled(self) -> Function:
        return _compiled(self.function, code_of(self.ladder, self.name))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._compiled(*args, **kwargs)


def _compiled(function: FunctionType, code: list[UserFunction]) -> Function:
    """Copies of it and of its helpers, each with the decorator that its author would add."""
    import numba

    helpers = {id(each.function) for each in code if not each.compiled}
    made: dict[int, Any] = {}

    def jitted(value: Any) -> Any:
        if id(value) in helpers and id(value) not in made:
            copy = bare_copy(value)
            scope, cells = copy.__globals__, copy.__closure__ or ()
            made[id(value)] = numba.njit(copy)
            scope |= {
                name: jitted(scope[name]) for name in names_in(value.__code__) if name in scope
            }
            for cell, original in zip(cells, value.__closure__ or (), strict=True):
                cell.cell_contents = jitted(original.cell_contents)
        return made.get(id(value), value)

    return jitted(function)


def compile_copy(bench: Bench, name: str, n: int) -> float | str:
    """The seconds that compiling took, or in one sentence why Numba refuses."""
    from numba.core.errors import NumbaWarning

    rung, copy = bench.ladder.rungs[name], bench.ladder.rungs[njit_name(name)]
    with (
        bench.attributing_errors(),
        warnings.catch_warnings(action="ignore", category=NumbaWarning),
    ):
        arguments = bench.argument_maker(name, bench.inputs(n).fresh)()
        for argument, value in zip(rung.argument_names(len(arguments)), arguments, strict=True):
            if kind := _without_a_type(value):
                return f"Numba refuses the argument {argument}, which is {kind}."
        bench.announce(copy.name)
        try:
            return observed_call(copy.call, arguments).compile_seconds
        except Exception as error:  # Numba's faults are of many classes, not all its own
            return _refusal(error, code_of(bench.ladder, name))


def _without_a_type(value: Any) -> str:
    """What the value is, if Numba has no type for it."""
    import numba

    try:
        kind = str(numba.typeof(value))
    except Exception:
        kind = "pyobject"
    what = f"an array of {value.dtype}" if type(value).__name__ == "ndarray" else None
    return (what or f"a {type(value).__name__}") if "pyobject" in kind else ""


def _refusal(error: Exception, code: list[UserFunction]) -> str:
    """Numba's long message in one sentence, with the innermost line of the user's that it names."""
    message = re.sub(r"\x1b\[\d+m", "", str(error))
    said = [line for line in message.splitlines() if line.strip() and "Failed in" not in line]
    reason = f"{next(iter(said), type(error).__name__).strip():.160}".partition(". Raised")[0]
    found = [(m, words) for how, words in _REASONS.items() if (m := re.search(how, message))]
    if found:
        match, words = min(found, key=lambda each: each[0].start())
        reason = words.format(*match.groups())
    files = {each.function.__code__.co_filename: each.source.file for each in code}
    for path, line in re.findall(r'File "(.+?)", line (\d+)', message):
        for file in (file for file in files if file.endswith(re.sub(r"^[./\\]+", "", path))):
            text = linecache.getline(file, int(line)).partition("  #")[0].strip()
            return f"Numba refuses line {line} of {files[file]}, `{text}`: {reason.rstrip('.')}."
    return f"With numba.njit it fails: {reason.rstrip('.')}."
