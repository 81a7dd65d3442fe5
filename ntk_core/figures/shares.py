"""The axes and marks of figures that plot one share against another."""

from ntk_core.figures.engine.chart import Axis, Line, Points

SHARE = ".0%"


def share_axis(title: str, low: float = 0.0, high: float = 1.0) -> Axis:
    """Leave a little room, so that a curve along an edge stays in sight."""
    room = 0.02 * (high - low)
    return Axis(
        title, limits=(low - room, high + room), format=SHARE if high - low > 0.05 else ".1%"
    )


def diagonal(low: float = 0.0, high: float = 1.0) -> Line:
    return Line([low, high], [low, high], dashed=True, width=1, colour="muted")


def in_force(x: float, y: float) -> Points:
    """Mark where a curve stands under the present decision rule."""
    return Points([x], [y], symbol="diamond", size=12, colour="ink", hover=["The rule in force"])
