"""The look that all figures share, and their files. Nothing here touches pyplot or the user's settings."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC
from itertools import compress
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateFormatter, AutoDateLocator
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayesmodels.errors import printable

# Okabe and Ito's colours, which colour-blind readers can tell apart. Line styles differ too, for print.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
INK, GREY, PALE = "#1c2530", "#6b7682", "#cfd6dd"
WIDTH, HEIGHT = 4.2, 2.7
"""In inches: one column of a journal, half the page, or the width of a phone."""
LEFT, RIGHT, BOTTOM, TOP = 0.68, 0.18, 0.5, 0.3
DATED_LEFT, DATED_RIGHT = 1.05, 0.4
LINE = 0.16
"""The inches that one more line of a label or a legend takes."""
LONGEST_X, LONGEST_Y, LONGEST_LEGEND = 48, 30, 64
"""In characters to a line. A legend's key takes as much room as `KEY` of them."""
KEY = 5
CALENDAR = (-700_000, 2_900_000)
"""The days since 1970 that can be written as dates."""

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "text.parse_math": False,  # a `$` in a label stays a `$`
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "bayesmodels",
    "pdf.fonttype": 42,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.useoffset": False,  # or years would be written as 0.5 + 1.99e3
    "axes.formatter.use_mathtext": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "savefig.bbox": "standard",
    "figure.autolayout": False,
}
_UNDATED: dict[str, Any] = {
    "svg": {"Date": None, "Creator": None, "Type": None, "Format": None},
    "pdf": {"CreationDate": None},
}

type Drawing = Callable[[Axes], None]


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # in a page, the browser's fonts draw the text
        yield


def to_bytes(figure: Figure, kind: str) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=300 if figure.get_figwidth() <= WIDTH else 120, metadata=_UNDATED.get(kind))
    return file.getvalue()


def picture(draw: Drawing, kind: str = "svg", dates: tuple[bool, bool] = (False, False)) -> bytes:
    """One panel as an `svg`, `pdf` or `png` file. Margins are fixed, since a layout engine would draw it twice."""
    with styled():
        figure = Figure((WIDTH, HEIGHT))
        axes = figure.add_axes((0, 0, 1, 1))
        place(axes)
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], min_n_ticks=3))
        draw(axes)
        for axis in compress((axes.xaxis, axes.yaxis), dates):
            _date_ticks(axis)
        if dates[1]:
            place(axes, left=DATED_LEFT)
        if dates[0]:  # a date at the end of the axis reaches half its length beyond
            box = axes.get_position(original=True)
            axes.set_position((box.x0, box.y0, 1 - DATED_RIGHT / WIDTH - box.x0, box.height))
        _make_room(axes)
        return to_bytes(figure, kind)


def place(axes: Axes, height: float = HEIGHT, left: float = LEFT, top: float = TOP) -> None:
    figure = axes.get_figure(root=True)
    assert figure
    figure.set_size_inches(WIDTH, height)
    axes.set_position((left / WIDTH, BOTTOM / height, 1 - (left + RIGHT) / WIDTH, 1 - (BOTTOM + top) / height))
    axes.yaxis.set_label_coords(0.2 / WIDTH, (height + BOTTOM - top) / 2 / height, figure.transFigure)


def shortened(text: str, most: int) -> str:
    """Cut in the middle, since labels that share a start differ at the end."""
    text = printable(text).replace("\n", " ")
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most - 1) // 2 :]}"


def wrapped(text: str, longest: int, most_lines: int) -> str:
    """What the lines cannot hold is cut from the middle of the last."""
    lines = textwrap.wrap(shortened(text, 2 * longest * most_lines), longest) or [""]
    if len(lines) > most_lines:
        lines[most_lines - 1 :] = [shortened(" ".join(lines[most_lines - 1 :]), longest)]
    return "\n".join(lines)


def label(axes: Axes, x: str, y: str = "") -> None:
    """Names the axes, and puts the legend above them, where it hides nothing."""
    axes.set_xlabel(wrapped(x, LONGEST_X, 2))
    axes.set_ylabel(wrapped(y, LONGEST_Y, 3))
    if names := axes.get_legend_handles_labels()[1]:
        spacing: dict[str, Any] = {"handlelength": 1.5, "handletextpad": 0.4, "columnspacing": 0.9, "borderaxespad": 0}
        axes.legend(loc="lower right", bbox_to_anchor=(1.03, 1.01), ncols=_legend_columns(names), **spacing)


def _legend_columns(names: list[str]) -> int:
    if sum(len(name) + KEY for name in names) <= LONGEST_LEGEND:
        return len(names)
    return max(LONGEST_LEGEND // (max(map(len, names)) + KEY), 1)


def _make_room(axes: Axes) -> None:
    """Widens the margins for the further lines of the labels and the legend. The axes keep their height."""
    names = axes.get_legend_handles_labels()[1]
    top = LINE * (math.ceil(len(names) / _legend_columns(names)) - 1) if names else 0
    left, bottom = (LINE * text.count("\n") for text in (axes.get_ylabel(), axes.get_xlabel()))
    if not (top or left or bottom):
        return
    figure = axes.get_figure(root=True)
    assert figure
    before, box = figure.get_figheight(), axes.get_position(original=True)
    height = before + top + bottom
    figure.set_size_inches(WIDTH, height)
    start, length = (box.y0 * before + bottom) / height, box.height * before / height
    axes.set_position((box.x0 + left / WIDTH, start, box.width - left / WIDTH, length))
    axes.yaxis.set_label_coords((0.2 + left) / WIDTH, start + length / 2, figure.transFigure)


def whole_ticks(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))


def _date_ticks(axis: Any) -> None:
    """Matplotlib counts days from 1970, as the data do. Vague priors can reach beyond any calendar."""
    low, high = axis.get_view_interval()
    if axis.get_scale() == "linear" and CALENDAR[0] < low < high < CALENDAR[1]:
        locator = AutoDateLocator(UTC, minticks=2, maxticks=5, interval_multiples=high - low > 60)
        axis.set_major_locator(locator)
        axis.set_major_formatter(AutoDateFormatter(locator, UTC))
    else:
        axis.set_label_text(f"{axis.get_label_text()}, in days since 1970")
