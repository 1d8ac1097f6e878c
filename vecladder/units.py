"""Quantities as people read them, the same in the terminal and on a page."""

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


def _scaled(value: float, units: tuple[tuple[float, str], ...]) -> str:
    size, name = next((unit for unit in units if float(f"{value:.3g}") >= unit[0]), units[-1])
    return f"{three_digits(value / size)} {name}"
