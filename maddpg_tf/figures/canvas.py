"""What all figures share. They are made to be printed at one column's width, and in grey."""

import contextlib
import dataclasses
import math
import numbers
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.mathtext import MathTextParser
from numpy.typing import ArrayLike

from maddpg_tf.errors import UserError, check_known, warn
from maddpg_tf.evaluation.intervals import Estimate
from maddpg_tf.figures.constraints import draw_limits
from maddpg_tf.figures.groups import Setting
from maddpg_tf.figures.labels import FORMULA, Labels, Math, escaped_by
from maddpg_tf.figures.styles import Method, Styles
from maddpg_tf.runs.files import replacing

FORMATS = (".png", ".svg", ".pdf")
SCALES = ("linear", "log", "symlog")
MAX_PANELS = 60
PANEL = (3.4, 2.4)  # inches: one column of a two-column paper
POINTS, SMALLEST = 8, 5  # the sizes of the text
LETTERS = 17  # of the usual size in an inch
CJK = {"Hiragino Sans GB", "Malgun Gothic", "Microsoft YaHei", "Noto Sans CJK JP"}  # if installed


@dataclasses.dataclass
class Look:
    """What the user chooses of any figure."""

    labels: Mapping[str, str] | None = None  # the text for a method, a setting or a column
    colours: Mapping[str, str] | None = None  # by method
    size: Sequence[float] | None = None  # width and height in inches
    math: bool = False  # $...$ in the labels is mathematics
    xlim: Sequence[float | None] | None = None  # of every panel. None leaves an end to the data
    ylim: Sequence[float | None] | None = None
    xscale: str | None = None  # one of SCALES
    yscale: str | None = None

    def __post_init__(self) -> None:
        self.text, size = Labels(self.labels, math=self.math, escape=literally), self.size
        if size is not None and not _is_pair(size, lambda x: _is_finite(x) and 1 <= x <= 50):
            raise UserError(f"--size is WIDTH,HEIGHT in inches, each from 1 to 50, not {size!r}.")
        _check_axis("x", self.xlim, self.xscale)
        _check_axis("y", self.ylim, self.yscale)
        for label in (self.labels or {}).values() if self.math else ():
            try:
                MathTextParser("path").parse(escaped_by(literally, Math(label)))
            except ValueError as error:
                reason = str(error).strip().splitlines()[-1]
                raise UserError(f"Matplotlib cannot set the label {label}. {reason}") from None

    def styles(self, lines: Iterable[Method], settings: Iterable[Setting]) -> Styles:
        """For the lines of a figure that shows these settings."""
        return Styles(lines, self.colours, {x.method for x in settings if x.baseline})


def literally(text: str) -> str:
    """For Matplotlib, which reads what stands between two dollar signs as mathematics."""
    return text.replace("$", r"\$")


def _check_axis(axis: str, ends: Any, scale: str | None) -> None:
    check_known(f"--{axis}scale", [scale] if scale else [], SCALES)
    if ends is None:
        return
    is_pair = _is_pair(ends, lambda x: x is None or _is_finite(x))
    if not is_pair or (None not in ends and ends[0] >= ends[1]):
        raise UserError(f"--{axis}lim is LOW,HIGH, where either may be left out, not {ends!r}.")
    if scale == "log" and any(end is not None and end <= 0 for end in ends):
        raise UserError(f"On a logarithmic axis, --{axis}lim must lie above 0.")


def _is_pair(given: Any, fits: Callable[[Any], bool]) -> bool:
    return isinstance(given, tuple | list) and len(given) == 2 and all(map(fits, given))


def _is_finite(value: Any) -> bool:
    return isinstance(value, numbers.Real) and math.isfinite(value)


@contextlib.contextmanager
def figure_of(panels: int, look: Look, note: str) -> Iterator[Figure]:
    """Empty axes to draw on. It then gets one legend, under `note`."""
    if not panels:
        raise UserError("There is nothing to draw: no row has a value in these columns.")
    if panels > MAX_PANELS:
        raise UserError(f"That would be {panels} panels; the limit is {MAX_PANELS}.")
    across = 2 if panels % 2 == 0 and panels != 6 else min(3, panels)
    if size := look.size:
        across = min(across, max(1, int(size[0] / 2)))  # a panel needs two inches
    down = math.ceil(panels / across)
    with matplotlib.rc_context(_style()):
        width, height = size or (PANEL[0] * across, PANEL[1] * down)
        figure = Figure((width, height), dpi=170, layout="constrained")
        for k in range(panels):
            axes = figure.add_subplot(down, across, k + 1)
            axes.set(xscale=look.xscale or "linear", yscale=look.yscale or "linear")
            axes.tick_params(which="both", labelsize=POINTS - 1)
            axes.grid(color="0.9", linewidth=0.5)
        yield figure
        for axes in figure.axes:
            _set_ranges(axes, look)
        legend_height = _add_legend(figure, note)
        if not size:
            figure.set_figheight(height + legend_height)
        _wrap_labels(figure)


def written(figure: Figure, output: Path | None) -> Figure:
    """In the format that the ending of `output` names. Without one, nothing is written."""
    if output:
        with matplotlib.rc_context(_style()), replacing(output) as file:
            figure.savefig(file, format=output.suffix[1:].lower())
    return figure


def drawable(found: ArrayLike, name: str) -> tuple[np.ndarray, np.ndarray]:
    """From pairs of a mean and a half width to the two arrays, with NaN for an infinite mean."""
    mean, half = np.array(found, float).T
    if np.isinf(mean).any():
        warn(f"The figure leaves a gap where {name} is infinite.")
    return np.where(np.isinf(mean), np.nan, mean), half


def draw_level(axes: Axes, found: Estimate, name: str, style: Mapping[str, Any]) -> None:
    """A horizontal line in the band of its interval."""
    [mean], _ = drawable([found], name)
    axes.axhline(mean, gid=name, **style)
    if found.ends:
        axes.axhspan(*found.ends, alpha=0.12, lw=0, color=style["color"])


def show_metric(
    axis: Axis, metric: str, settings: Iterable[Setting], look: Look, is_by_step: bool = False
) -> None:
    """Says what the axis shows of these settings."""
    text, settings = look.text, list(settings)
    label = text(metric) if is_by_step else text.axis(metric)
    minus = settings[0].minus
    axis.set_label_text(f"{label}, minus {text(minus.method)}" if minus else label)
    draw_limits(axis, metric, settings, text, is_by_step)


def _set_ranges(axes: Axes, look: Look) -> None:
    for scale, lowest in zip((look.xscale, look.yscale), axes.dataLim.min, strict=True):
        if scale == "log" and lowest < 0:
            warn("A logarithmic axis leaves out what lies below 0. The scale symlog shows it.")
    axes.set(**{k: ends for k, ends in (("xlim", look.xlim), ("ylim", look.ylim)) if ends})


def _style() -> Any:
    fonts = [*matplotlib.rcParams["font.family"], *sorted(CJK & {*fontManager.get_font_names()})]
    return {
        "text.parse_math": True,  # for logarithmic axes. The user's text is escaped
        "text.usetex": False,
        "font.family": fonts,
        "font.size": POINTS,
        "axes.titlesize": POINTS,
        "axes.formatter.min_exponent": 3,  # so a logarithmic axis has 0.2, and no power of ten
        "axes.axisbelow": True,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "lines.linewidth": 1.2,
        "lines.markersize": 3.5,
        "pdf.fonttype": 42,  # TrueType. Publishers refuse Matplotlib's usual Type 3
    }


def _wrap_labels(figure: Figure) -> None:
    """A label that is longer than its axis would be cut off. It shrinks if one word is."""
    figure.draw_without_rendering()
    for axes in figure.axes:
        width, height = (max(int(LETTERS * x / figure.dpi), 16) for x in axes.bbox.size)
        rooms = {axes.yaxis.label: height, axes.xaxis.label: width, axes.title: width}
        for label, letters in rooms.items():
            longest = max(map(len, FORMULA.sub("x", label.get_text()).split()), default=0)
            points = max(POINTS * letters / max(longest, letters), SMALLEST)
            label.set(text=_wrapped(label.get_text(), POINTS * letters / points), fontsize=points)


def _wrapped(text: str, letters: float) -> str:
    """Between words, and never within a formula."""
    text = FORMULA.sub(lambda formula: formula[0].replace(" ", "\0"), text)
    lines = textwrap.fill(text, round(letters), break_long_words=False, break_on_hyphens=False)
    return lines.replace("\0", " ")


def _add_legend(figure: Figure, note: str) -> float:
    """Below the panels, where it hides nothing. Returns its height in inches."""
    lines = [line for axes in figure.axes for line in axes.lines]
    entries = {str(line.get_gid()): line for line in lines if line.get_gid()}
    letters = int(figure.get_figwidth() * LETTERS) - 6
    if not entries and note:
        line = figure.supxlabel(textwrap.fill(note, letters + 12), fontsize=POINTS - 1)
        return float(line.get_window_extent().height / figure.dpi)
    if not entries:
        return 0
    # A path may have to break within a word, but a formula must not.
    names = [(_wrapped if "$" in x else textwrap.fill)(x, max(letters, 10)) for x in entries]
    for columns in range(min(len(names), 6), 0, -1):
        legend = figure.legend(
            list(entries.values()),
            names,
            loc="outside lower center",
            ncols=columns,
            title=textwrap.fill(note, letters + 12) or None,
            title_fontsize=POINTS - 1,
            fontsize=POINTS - 1,
            frameon=False,
            handlelength=3.2,
            columnspacing=1.2,
        )
        box = legend.get_window_extent()
        if box.width <= figure.bbox.width or columns == 1:
            break
        legend.remove()
    return float(box.height / figure.dpi)
