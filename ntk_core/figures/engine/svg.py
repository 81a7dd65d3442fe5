"""Draw a chart as an SVG with real text, for print.

The scene goes straight to matplotlib's SVG backend. It is already laid out, so a Figure and its
Axes would only add time, and this way no text is ever parsed as mathematics.
"""

import io
import threading
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.backend_bases import GraphicsContextBase
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.markers import MarkerStyle
from matplotlib.patches import BoxStyle
from matplotlib.path import Path
from matplotlib.text import Text as Anchor
from matplotlib.transforms import Affine2D, Bbox

from ntk_core.figures.engine.axes import GAP, LINE
from ntk_core.figures.engine.chart import Chart
from ntk_core.figures.engine.layout import lay_out
from ntk_core.figures.engine.palette import LIGHT, blend
from ntk_core.figures.engine.scene import (
    SIGN_WIDTH,
    Band,
    Boxes,
    Dots,
    Key,
    Scene,
    Shape,
    Stroke,
    Text,
)
from ntk_core.figures.engine.text_metrics import FONT, LEADING, SIZE, text_width

LEGEND_ROW = 19.0
MARKERS = {"circle": "o", "square": "s", "diamond": "D", "cross": "X", "star": "*"}
INK, FAINT = LIGHT["ink"], LIGHT["faint"]

# Whether text stays text is a process-wide setting, and the app serves visitors in threads.
_SETTINGS_LOCK = threading.Lock()


def to_svg(chart: Chart, width: float = 800, max_height: float = 900) -> str:
    """Return the chart as an SVG, `width` units wide, its plot at most `max_height` high."""
    scene = lay_out(chart, LIGHT, width, max_height)
    target = io.StringIO()
    with _SETTINGS_LOCK, matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ntk"}):
        _Sheet(scene, width, target).draw()
    return target.getvalue()


class _Sheet:
    """Draws one scene. Sheet coordinates start at the bottom left."""

    def __init__(self, scene: Scene, width: float, target: io.StringIO) -> None:
        self.scene, self.width = scene, width
        self.plot = Bbox.from_bounds(scene.y.margin, scene.x.margin, scene.x.length, scene.y.length)
        # The legend starts above the plot if one row holds it there, and else at the sheet's edge.
        self.indent = self.plot.x0 if len(scene.legend_rows(width - self.plot.x0)) < 2 else 0.0
        self.legend = scene.legend_rows(width - self.indent)
        rows = len(self.legend) + (scene.key is not None)
        self.height = self.plot.y1 + scene.headroom + rows * LEGEND_ROW
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        self.svg = RendererSVG(width, self.height, target, metadata=no_metadata)
        self.anchor = Anchor(rotation_mode="anchor", verticalalignment="baseline")

    def draw(self) -> None:
        self._axes()
        for shape in self.scene.shapes:
            self._shape(shape)
        self._legend()
        if self.scene.key is not None:
            self._key(self.scene.key, self.height - (len(self.legend) + 0.5) * LEGEND_ROW)
        self.svg.finalize()

    def _at(self, x: np.ndarray | float, y: np.ndarray | float) -> np.ndarray:
        across, up = self.scene.x.offset(x), self.scene.y.offset(y)
        return np.column_stack([self.plot.x0 + across, self.plot.y0 + up])

    def _shape(self, shape: Shape) -> None:
        match shape:
            case Boxes():
                corners = np.hstack([self._at(shape.x0, shape.y0), self._at(shape.x1, shape.y1)])
                for edges, colour, opacity in zip(
                    corners, shape.colours, shape.opacity, strict=True
                ):
                    if not np.isnan(edges).any():
                        self._fill(_rectangle(*edges), colour, opacity, clip=True)
            case Stroke():
                path = Path(self._at(shape.x, shape.y))
                self._stroke(path, shape.colour, shape.width, shape.dashed, clip=True)
            case Band():
                self._fill(Path(self._at(shape.x, shape.y)), shape.colour, shape.opacity, clip=True)
            case Dots() if shape.opacity:
                self._markers(shape)
            case Text():
                self._label(shape)

    def _markers(self, dots: Dots) -> None:
        centres, near = self._at(dots.x, dots.y), self.plot.padded(1)
        alike: dict[tuple[float, str], list[np.ndarray]] = {}
        for i in np.flatnonzero(
            ((near.min <= centres) & (centres <= near.max)).all(axis=1)
        ).tolist():
            alike.setdefault((dots.sizes[i], dots.colours[i]), []).append(centres[i])
        for (size, colour), group in alike.items():
            self._dots(group, dots.symbol, size, colour, dots.opacity)

    def _axes(self) -> None:
        x, y, plot = self.scene.x, self.scene.y, self.plot
        for tick in x.ticks:
            at = plot.x0 + float(x.offset(tick.at))
            if x.grid:
                self._stroke(Path([(at, plot.y0), (at, plot.y1)]), FAINT, 0.8)
            if x.slanted:
                self._write(at + 4, plot.y0 - SIZE, tick.lines[0], "right", bold=tick.bold, turn=45)
            else:
                self._lines(at, plot.y0 - GAP + 2, tick.lines, "center", bold=tick.bold)
        for tick in y.ticks:
            at = plot.y0 + float(y.offset(tick.at))
            if y.grid:
                self._stroke(Path([(plot.x0, at), (plot.x1, at)]), FAINT, 0.8)
            top = at + len(tick.lines) * LINE / 2
            self._lines(plot.x0 - GAP, top, tick.lines, "right", bold=tick.bold)
        middle = plot.get_points().mean(axis=0)
        self._lines(middle[0], plot.y0 - x.depth - 2, x.title, "center", colour=LIGHT["muted"])
        for i, line in enumerate(y.title):
            self._write(SIZE + i * LINE, middle[1], line, "center", colour=LIGHT["muted"], turn=90)

    def _label(self, text: Text) -> None:
        x, y = self._at(text.x, text.y)[0]
        left, top, width, height = text.box
        left, top = x + left, y - top
        if text.fill or text.border:
            outline = BoxStyle.Round(pad=0, rounding_size=3)(left, top - height, width, height, 1)
            if text.fill:
                self._fill(outline, text.fill)
            if text.border:
                self._stroke(outline, text.border, text.border_width)
        share = {"left": 0, "center": 0.5, "right": 1}[text.align]
        x = left + text.padding + (width - 2 * text.padding) * share
        self._lines(
            x, top - text.padding, text.lines, text.align, text.size, text.colour, text.bold
        )

    def _legend(self) -> None:
        for i, row in enumerate(self.legend):
            y = self.height - (i + 0.5) * LEGEND_ROW
            for left, entry in row:
                x = self.indent + left
                if entry.sign in MARKERS:
                    self._dots([(x + 13, y)], entry.sign, 10, entry.colour, entry.opacity)
                else:
                    sample = Path([(x, y), (x + SIGN_WIDTH - 5, y)])
                    self._stroke(sample, entry.colour, 2, entry.sign == "dashes")
                self._lines(x + SIGN_WIDTH, y + LINE / 2, [entry.name], "left")

    def _key(self, key: Key, y: float) -> None:
        steps, step = 21, 4.0
        right = self.plot.x1 - text_width(key.high) - 5
        left = right - steps * step
        for i, colour in enumerate(blend(list(key.stops), np.linspace(0, 1, steps))):
            self._fill(_rectangle(left + i * step, y - 4, right, y + 4), colour)
        top = y + LINE / 2
        self._lines(right + 5, top, [key.high], "left")
        self._lines(left - 5, top, [key.low], "right")
        title_end = left - text_width(key.low) - 15
        self._lines(title_end, top, [key.title], "right", colour=LIGHT["muted"])

    def _pen(self, colour: str, width: float = 0.0, clip: bool = False) -> GraphicsContextBase:
        pen = self.svg.new_gc()
        pen.set_foreground(colour)
        pen.set_linewidth(width)
        pen.set_clip_rectangle(self.plot.padded(1.5) if clip else None)
        return pen

    def _fill(self, path: Path, colour: str, opacity: float = 1.0, clip: bool = False) -> None:
        self.svg.draw_path(self._pen(colour, clip=clip), path, Affine2D(), to_rgba(colour, opacity))

    def _stroke(
        self, path: Path, colour: str, width: float, dashed: bool = False, clip: bool = False
    ) -> None:
        pen = self._pen(colour, width, clip)
        pen.set_dashes(0, [5, 4] if dashed else None)
        self.svg.draw_path(pen, path, Affine2D())

    def _dots(
        self, centres: Sequence, symbol: str, size: float, colour: str, opacity: float
    ) -> None:
        marker = MarkerStyle(MARKERS[symbol])
        sizing = Affine2D().scale(size * (1.5 if symbol == "star" else 1))
        shape = marker.get_path(), marker.get_transform() + sizing
        fill = to_rgba(colour, opacity)
        self.svg.draw_markers(self._pen(colour), *shape, Path(centres), Affine2D(), fill)

    def _lines(
        self,
        x: float,
        top: float,
        lines: Sequence[str],
        align: str,
        size: float = SIZE,
        colour: str = INK,
        bold: bool = False,
    ) -> None:
        for i, line in enumerate(lines):
            self._write(x, top - size * (i * LEADING + 0.97), line, align, size, colour, bold)

    def _write(
        self,
        x: float,
        baseline: float,
        line: str,
        align: str,
        size: float = SIZE,
        colour: str = INK,
        bold: bool = False,
        turn: float = 0,
    ) -> None:
        if not line:
            return
        font = FontProperties(family=[FONT], size=size, weight="bold" if bold else "normal")
        # The backend reads the position and the alignment from this artist.
        self.anchor.set_position((x, baseline))
        self.anchor.set_horizontalalignment(align)  # type: ignore[arg-type]
        pen, from_top = self._pen(colour), self.height - baseline
        self.svg.draw_text(pen, x, from_top, line, font, turn, ismath=False, mtext=self.anchor)


def _rectangle(x0: float, y0: float, x1: float, y1: float) -> Path:
    return Path([(x0, y0), (x1, y0), (x1, y1), (x0, y1), (x0, y0)], closed=True)
