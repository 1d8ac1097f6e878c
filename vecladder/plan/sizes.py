"""The sizes at which a ladder is checked and timed."""

from collections.abc import Iterator
from dataclasses import dataclass

from vecladder.load.ladder import Outline
from vecladder.settings import DEFAULT_SIZES, Settings

# Tiny, odd, round, and just past the powers of two at which blocks and vectors end.
_PROBES = (1, 2, 3, 4, 5, 8, 17, 33, 64, 100, 129, 257, 600, 1025, 2000, 4099)
_QUICK_PROBES = (1, 2, 3, 17, 64, 257, 1025, 4099)
_STRIDE = 10


@dataclass(frozen=True)
class SizePlan:
    timed: tuple[int, ...]
    asked: tuple[int, ...]
    """Named by the user or the file, and so worth a long wait. The others must be cheap."""
    all: tuple[int, ...]
    """With the small and odd sizes that are only checked."""
    exact: bool = False
    """Whether `setup` may be asked for no other size."""

    @classmethod
    def of(cls, outline: Outline, settings: Settings) -> "SizePlan":
        named = settings.sizes or outline.sizes
        timed = named or DEFAULT_SIZES
        if outline.result.single_input:
            return cls(timed, timed, timed, exact=True)
        if settings.sizes and (settings.only_these_sizes or not settings.timing):
            # A rung that these sizes are too large for is checked at one smaller size.
            lowest = min(outline.max_size.values(), default=timed[0])
            extra = [min(lowest, _PROBES[6])] if lowest < timed[0] else []
            return cls(timed, timed, (*extra, *timed), exact=True)
        if settings.quick and not settings.sizes and len(timed) > 3:
            timed = (timed[0], timed[len(timed) // 2 - 1], timed[-2])  # the last costs the most
        sizes = {*timed, *(_QUICK_PROBES if settings.quick else _PROBES)}
        for n in timed:
            sizes.update(sizes_leading_to(max((size for size in sizes if size < n), default=n), n))
        return cls(timed, timed if named else (), tuple(sorted(sizes)))


def sizes_leading_to(known: int, n: int) -> Iterator[int]:
    """Sizes on the way to n, so that its cost is never guessed from far below it."""
    while n > _STRIDE * max(known, 1):
        known = 5 * known + 1
        yield known
