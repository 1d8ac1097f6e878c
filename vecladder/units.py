"""Quantities and lists as people read them, the same in the terminal and on a page."""

from collections.abc import Iterable

_TIME_UNITS = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
_BYTE_UNITS = ((1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1.0, "B"))


def three_digits(value: float) -> str:
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 100 else f"{rounded:g}"


def duration(seconds: float) -> str:
    return _scaled(seconds, _TIME_UNITS)


def memory(count: float) -> str:
    return _scaled(count, _BYTE_UNITS)


def times(ratio: float) -> str:
    return f"{three_digits(ratio)}×"


def short_size(n: float) -> str:
    """Short where that loses nothing: 20k, 3M, 1,024."""
    n = round(n, 3)
    for unit, suffix in ((10**9, "G"), (10**6, "M"), (10**3, "k")):
        if n % unit == 0 and n >= 10_000:
            return f"{n // unit:,.0f}{suffix}"
    return f"{n:,.15g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: Iterable[str], conjunction: str = "and") -> str:
    """Such as "a, b and c"."""
    *most, last = words
    return f"{', '.join(most)} {conjunction} {last}" if most else last


def single_line(text: str) -> str:
    """Users' text with a space for each line break or other character that cannot be printed."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _scaled(value: float, units: tuple[tuple[float, str], ...]) -> str:
    size, name = next((unit for unit in units if float(f"{value:.3g}") >= unit[0]), units[-1])
    return f"{three_digits(value / size)} {name}"
