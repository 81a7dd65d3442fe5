"""The loss curve of a training."""

from collections.abc import Sequence

from ntk_core.figures.engine.chart import Axis, Chart, Line
from ntk_core.training.progress import Progress


def loss_chart(curve: Sequence[Progress]) -> Chart:
    """Draw one line for each stage, since losses compare only within a stage."""
    stages: dict[str, list[Progress]] = {}
    for moment in curve:
        stages.setdefault(moment.stage, []).append(moment)
    lines = [
        Line([m.fraction for m in moments], [m.loss for m in moments], colour=colour, name=stage)
        for colour, (stage, moments) in enumerate(stages.items())
    ]
    return Chart(
        "Training loss",
        lines,
        x=Axis("Share of training done", limits=(0, 1), format=".0%"),
        y=Axis("Loss"),
        caption="The loss is how badly the model fits the rows it is learning from: lower is "
        "better. Compare it only within one stage. It may rise while the rules are made simpler.",
        height=190,
    )
