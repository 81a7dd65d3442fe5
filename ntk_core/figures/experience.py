"""Actual over expected, and the Lorenz curve."""

from ntk_core.evaluation.experience import Experience, Lorenz
from ntk_core.figures.engine.chart import Axis, Chart, Line, Ranges, Reference
from ntk_core.figures.shares import diagonal, share_axis
from ntk_core.wording import percent


def experience_chart(found: Experience) -> Chart:
    pairs = zip(found.labels, found.shares, strict=True)
    labels = [f"{label} ({percent(share)})" for label, share in pairs]
    hover = [f"{label}: {ratio:.2f}" for label, ratio in zip(labels, found.ratios, strict=True)]
    low, high = (found.ratios - found.reach).clip(0), found.ratios + found.reach
    return Chart(
        f"Actual over expected, by {found.by}",
        [Reference(x=1, label="As expected"), Ranges(found.ratios, low, high, hover=hover)],
        x=Axis("Actual total over expected total"),
        y=Axis(categories=labels),
        caption="Above 1, the model expects too little. A line is a 95% interval, and the brackets "
        "give each group's share of the exposure, or of the rows where there is none.",
        finding=found.sentence,
    )


def lorenz_chart(found: Lorenz) -> Chart:
    return Chart(
        "The Lorenz curve",
        [diagonal(), Line(found.exposure, found.actual, colour="accent")],
        x=share_axis("Share of the exposure, from the lowest predicted rate"),
        y=share_axis(f"Share of {found.target}"),
        caption="A model that cannot tell rows apart follows the diagonal. The Gini is twice the "
        "area between that and the curve.",
        finding=found.sentence,
    )
