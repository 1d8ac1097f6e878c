"""The look of every chart, and the step from a matplotlib figure to a page or a file.

    with canvas("size", "time") as axes:
        line, = axes.plot(x, y, color=PALETTE[0])
        legend(axes, [line], ["a name"])
    chart = Chart("file-name", "What it shows, in words.", axes, "Title", "How to read it.")

pyplot is never imported, and the user's settings are back in place after each `with`.
"""

import base64
import io
import math
import re
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.rcsetup import cycler
from matplotlib.ticker import LogLocator, NullLocator
from matplotlib.transforms import Bbox

from vecladder.units import single_line

ImageFormat = Literal["svg", "png"]

# From the colour-blind-safe sets of Okabe and Ito (the first six) and of Paul Tol.
PALETTE = (
    "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7",
    "#56b4e9", "#332288", "#882255", "#999933", "#555555",
)  # fmt: skip
MARKERS = "osD^vPX<>p"
INK, MUTED, RULE, FAINT = "#1c2430", "#5a6572", "#e3e7ec", "#c3cad3"
_DARK_MODE_COLORS = {
    "#ffffff": "#14181e", INK: "#e4e8ee", MUTED: "#a0abb8", RULE: "#2c333d", FAINT: "#566170",
    "#0072b2": "#2b86d6", "#332288": "#9c8cf0", "#882255": "#d9508f", "#555555": "#aaaaaa",
}  # fmt: skip

# In inches. At this width, 10 pt text is still 10 px high on a phone.
WIDTH, HEIGHT = 4.7, 3.0
_LEFT, _RIGHT, _BOTTOM, _TOP = 0.78, 0.24, 0.5, 0.1
_MOST_TOOLTIPS = 50
_PAD = 0.04
_LETTERS_IN_A_LINE = 48

_THEME: dict[Any, Any] = {
    **{key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"},
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "font.size": 10,
    "text.color": INK,
    "text.parse_math": False,  # a $ in a user's name stays a $
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.edgecolor": "#9aa4b0",
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # spares a pass over every label to place a title
    "grid.color": RULE,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 6,  # clear of the lowest label on the other axis
    "lines.linewidth": 1.8,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.borderaxespad": 0,
    "legend.columnspacing": 1.0,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.4,
    "legend.labelspacing": 0.4,
    "svg.fonttype": "none",
    "svg.hashsalt": "vecladder",  # the same results give the same bytes
}


@contextmanager
def _theme() -> Iterator[None]:
    with matplotlib.rc_context(_THEME), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has more fonts
        yield


@contextmanager
def themed_figure(width: float, height: float) -> Iterator[Figure]:
    """An empty figure, for several panels or for images. Draw on it inside the `with`."""
    with _theme():
        yield Figure(figsize=(width, height))


@contextmanager
def canvas(xlabel: str, ylabel: str, height: float = HEIGHT) -> Iterator[Axes]:
    """One pair of axes. A label that passes the margins widens the picture."""
    with themed_figure(WIDTH, height) as figure:
        inner = (WIDTH - _LEFT - _RIGHT) / WIDTH, (height - _BOTTOM - _TOP) / height
        axes = figure.add_axes((_LEFT / WIDTH, _BOTTOM / height, *inner))
        axes.set(xlabel=wrapped(xlabel), ylabel=wrapped(ylabel, 32))
        yield axes


def log_scale(axis: Axis, values: Iterable[float], label: Callable[[float], str]) -> None:
    """Make an axis logarithmic, covering `values` and at least a factor of six."""
    powers = [math.log10(value) for value in values]
    span = max(powers) - min(powers)
    margin = max(0.06 * span, (0.8 - span) / 2)
    limits = 10 ** (min(powers) - margin), 10 ** (max(powers) + margin)
    name = "x" if axis is axis.axes.xaxis else "y"
    # The limits come first, or matplotlib would look for some, and warn of a lone point at 1e5.
    axis.axes.set(**{f"{name}lim": limits, f"{name}scale": "log"})
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if span < 2 else (1,), numticks=8))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(lambda value, _: label(value))


def legend(axes: Axes, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    """Put a legend above a `canvas`, in as many columns as fit. No label is cut."""
    figure, labels = _figure_of(axes), [wrapped(label) for label in labels]
    one_column = figure.legend(handles, labels)
    fitting = max(1, int(figure.bbox.width // one_column.get_window_extent().width))
    one_column.remove()
    columns = math.ceil(len(labels) / math.ceil(len(labels) / fitting))
    figure.legend(handles, labels, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns)


def wrapped(text: str, letters: int = _LETTERS_IN_A_LINE) -> str:
    return textwrap.fill(single_line(text), letters)


@dataclass(frozen=True)
class Tooltip:
    """What the page shows to someone who points at a chart near `x`."""

    x: float
    heading: str
    values: Sequence[tuple[str, str, str]]
    """(colour, name, value)"""


def tooltips_along(
    lines: Mapping[str, Line2D], places: Sequence[float] | np.ndarray, name: str, digits: int = 10
) -> list[Tooltip]:
    """The height of each line at the rising `places`, of which a few dozen are taken."""
    found = []
    for x in places[:: math.ceil(len(places) / _MOST_TOOLTIPS)]:
        values = []
        for label, line in lines.items():
            xs, ys = np.transpose(line.get_xydata())
            if np.isfinite(y := np.interp(x, xs, ys, left=np.nan, right=np.nan)):
                values.append((str(line.get_color()), label, f"{y:,.6g}"))
        if values:
            found.append(Tooltip(x, f"{name} {x:,.{digits}g}", values))
    return found


@dataclass(frozen=True)
class Chart:
    """What the `figure` macro of `macros.html` shows."""

    name: str
    """The stem of its file when it is saved."""
    alt: str
    drawing: Figure | Axes
    title: str
    caption: str
    tooltips: Sequence[Tooltip] = ()

    def content(self, kind: ImageFormat) -> bytes:
        file = io.BytesIO()
        unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type")) if kind == "svg" else None
        with _theme():
            _figure_of(self.drawing).savefig(
                file, format=kind, dpi=200, metadata=unsigned, bbox_inches=self._frame
            )
        return file.getvalue()

    @cached_property
    def uri(self) -> str:
        """For an <img>, which keeps the SVG's ids and styles out of the page."""
        svg = re.sub(r"\s*\n\s*", " ", self.content("svg").decode())
        rules = "".join(
            f'[style*="{paint}: {light}"]{{{paint}:{dark}!important}}'
            for light, dark in _DARK_MODE_COLORS.items()
            for paint in ("fill", "stroke")
            if f"{paint}: {light}" in svg
        )
        dark = f'<style id="dark">@media screen and (prefers-color-scheme:dark){{{rules}}}</style>'
        svg = svg.replace("</svg>", f"{dark}</svg>")
        return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()

    def zones(self) -> Iterator[tuple[float, float, float, Tooltip]]:
        """Each tooltip's strip of the picture: (from, at, to), in percent of its width."""
        if self.tooltips and isinstance(axes := self.drawing, Axes):
            frame = self._frame.transformed(_figure_of(axes).dpi_scale_trans)
            across = axes.get_xaxis_transform().transform([(each.x, 0) for each in self.tooltips])
            places = [100 * (x - frame.x0) / frame.width for x, _ in across]
            edges = [0.0, *((left + right) / 2 for left, right in pairwise(places)), 100.0]
            yield from zip(edges, places, edges[1:], self.tooltips, strict=False)

    @cached_property
    def _frame(self) -> Bbox:
        """Sets the title above the drawing and its legend, and gives the inches around all."""
        figure = _figure_of(self.drawing)
        with _theme():
            drawn = figure.get_tightbbox()
            width, height = figure.get_size_inches()
            corner = drawn.x0 / width, (drawn.y1 + _PAD) / height
            title = figure.text(*corner, wrapped(self.title), size=11, weight="bold", va="bottom")
            above = title.get_window_extent().transformed(figure.dpi_scale_trans.inverted())
        return Bbox.union([figure.bbox_inches, Bbox.union([drawn, above]).padded(_PAD)])


def _figure_of(drawing: Figure | Axes) -> Figure:
    figure = drawing.figure
    assert isinstance(figure, Figure)
    return figure
