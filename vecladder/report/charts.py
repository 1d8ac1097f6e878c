"""The look of every chart, and the step from a matplotlib figure to a page or a file.

    with canvas("size", "time") as axes:
        line, = axes.plot(x, y, color=PALETTE[0])
        legend(axes, [line], ["a name"])
    chart = Chart("file-name", "What the picture shows, in words.", axes)

pyplot is never imported, and the user's settings are back in place after each `with`.
"""

import base64
import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

Kind = Literal["svg", "png"]

# From the colour-blind-safe sets of Okabe and Ito (the first six) and of Paul Tol.
PALETTE = (
    "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7",
    "#56b4e9", "#332288", "#882255", "#999933", "#555555",
)  # fmt: skip
MARKERS = "osD^vPX<>p"
INK, MUTED, RULE = "#1c2430", "#5a6572", "#e3e7ec"

# In inches. At this width, 10 pt text is still 10 px high on a phone.
WIDTH, HEIGHT = 4.7, 3.0
_LEFT, _RIGHT, _BOTTOM, _TOP = 0.78, 0.2, 0.5, 0.1
_LEGEND_ROW, _LEGEND_HANDLE, _LETTER, _WIDE_LETTER = 0.2, 0.42, 0.07, 0.12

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
    "lines.linewidth": 1.8,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "vecladder",  # the same results give the same bytes
}


@contextmanager
def _theme() -> Iterator[None]:
    with matplotlib.rc_context(_THEME), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has more fonts
        yield


@contextmanager
def themed_figure(width: float = WIDTH, height: float = HEIGHT) -> Iterator[Figure]:
    """An empty figure, for several panels or for images. Draw on it inside the `with`."""
    with _theme():
        yield Figure(figsize=(width, height))


@contextmanager
def canvas(
    xlabel: str = "", ylabel: str = "", width: float = WIDTH, height: float = HEIGHT
) -> Iterator[Axes]:
    """One pair of axes with fixed margins, since a layout pass would double a chart's cost."""
    with themed_figure(width, height) as figure:
        inner = (width - _LEFT - _RIGHT) / width, (height - _BOTTOM - _TOP) / height
        axes = figure.add_axes((_LEFT / width, _BOTTOM / height, *inner))
        axes.set_xlabel(shortened(xlabel, 56))
        axes.set_ylabel(shortened(ylabel, 36))
        axes.xaxis.set_label_coords(0.5, -0.27 / (inner[1] * height))
        axes.yaxis.set_label_coords(-0.6 / (inner[0] * width), 0.5)
        yield axes


def legend(axes: Axes, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    """Put a legend above a `canvas`, which grows to make room for it."""
    figure = _figure_of(axes)
    width, height = figure.get_size_inches()
    labels = [shortened(label, 46) for label in labels]
    widest = max(
        sum(
            _WIDE_LETTER if letter.isupper() or letter in "mw" or letter > "\u2e7f" else _LETTER
            for letter in label
        )
        for label in labels
    )
    fitting = int((width - 0.1) / (_LEGEND_HANDLE + widest))
    rows = math.ceil(len(labels) / max(fitting, 1))
    taller = height + rows * _LEGEND_ROW + 0.1
    box = axes.get_position()
    figure.set_size_inches(width, taller)
    axes.set_position((box.x0, box.y0 * height / taller, box.width, box.height * height / taller))
    drawn = figure.legend(
        handles,
        ["x"] * len(labels),  # matplotlib before 3.10 drops labels that start with "_"
        loc="upper center",
        ncols=math.ceil(len(labels) / rows),
        borderaxespad=0,
        columnspacing=1.0,
        handlelength=1.6,
        handletextpad=0.4,
        labelspacing=0.4,
    )
    for text, label in zip(drawn.get_texts(), labels, strict=True):
        text.set_text(label)


def shortened(text: str, limit: int) -> str:
    """One printable line of at most `limit` letters. Names tend to differ at their ends."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    half = (limit - 1) // 2
    return text if len(text) <= limit else f"{text[:half]}…{text[-half:]}"


@dataclass(frozen=True)
class Chart:
    """What the `figure` macro of `macros.html` shows."""

    name: str
    """The stem of its file when it is saved."""
    alt: str
    drawing: Figure | Axes

    def content(self, kind: Kind) -> bytes:
        file = io.BytesIO()
        unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type")) if kind == "svg" else None
        with _theme():
            _figure_of(self.drawing).savefig(file, format=kind, dpi=200, metadata=unsigned)
        return file.getvalue()

    @property
    def uri(self) -> str:
        """For an <img>, which keeps the SVG's ids and styles out of the page."""
        return "data:image/svg+xml;base64," + base64.b64encode(self.content("svg")).decode()


def _figure_of(drawing: Figure | Axes) -> Figure:
    figure = drawing.figure
    assert isinstance(figure, Figure)
    return figure
