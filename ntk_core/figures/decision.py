"""The figures of one decision."""

import math
from collections.abc import Sequence

import numpy as np

from ntk_core.decisions.decision import Decision
from ntk_core.explanations.scale import Scale
from ntk_core.figures.engine.chart import Axis, Bars, Chart, Mark, Ranges, Reference, Segments
from ntk_core.metrics.scores import LEVEL
from ntk_core.wording import amount_text, brief_number, counted, factor_text, number_text

_MOST_CLASSES = 6


def verdict_chart(decision: Decision, before: Decision | None = None) -> Chart:
    """Draw the prediction and its interval against the cut-off, under those of ``before``."""
    scale, cutoff = decision.scale, decision.cutoff
    outputs = [scale.output]
    if len(decision.classes) > 2:
        likeliest = np.argsort(-decision.predictions, kind="stable")[:_MOST_CLASSES].tolist()
        outputs = list(dict.fromkeys([*likeliest, *outputs]))
    shown = [(decision, "")] if before is None else [(before, "As it is"), (decision, "What if")]
    marks: list[Mark] = []
    for slot, (one, name) in enumerate(shown):
        values, (low, high) = one.predictions[outputs], one.bounds[outputs].T
        marks.append(
            Ranges(
                values,
                low,
                high,
                slot=(slot, len(shown)),
                colour="muted" if one is before else "accent",
                name=name,
                hover=[
                    f"{scale.value(a)} to {scale.value(b)}" for a, b in zip(low, high, strict=True)
                ],
            )
        )
    caption = f"The dot is the prediction, and the line its {LEVEL:.0%} interval."
    if not decision.classes:
        marks.append(Reference(x=decision.base, label="a typical row"))
        return Chart(
            "",
            marks,
            x=Axis(scale.title),
            y=Axis(categories=[decision.value_text]),
            caption=caption,
        )
    if cutoff is not None and cutoff.positive in outputs:
        unit = "a score of " if np.isfinite(decision.pass_mark or np.nan) else ""
        label = f"{decision.cutoff_title}: {unit}{decision.cutoff_text}"
        marks.append(Reference(x=cutoff.threshold, label=label))
    return Chart(
        "",
        marks,
        x=Axis("Chance" if len(outputs) > 1 else scale.title, limits=(0, 1), format=".0%"),
        y=Axis(
            categories=[
                f"{decision.classes[k]}: {scale.value(decision.predictions[k])}" for k in outputs
            ]
        ),
        caption=caption,
    )


def reasons_chart(decision: Decision, most: int = 8) -> Chart:
    """Draw the Shapley values as a waterfall, from a typical row's prediction to this row's."""
    scale = decision.scale
    reasons = sorted(decision.reasons, key=lambda reason: -abs(reason.effect))[:most]
    labels = [f"{reason.column}: {reason.value}" for reason in reasons]
    steps = [reason.effect for reason in reasons]
    texts = [scale.signed(r.effect) + (" ?" if r.unsure else "") for r in reasons]
    hover = [reason.sentence for reason in reasons]
    opacity = [0.4 if reason.unsure else 1.0 for reason in reasons]
    rest = decision.value - decision.base - sum(steps)
    if abs(rest) >= scale.resolution:
        labels.append(counted(len(decision.values) - len(reasons), "other column"))
        steps.append(rest)
        texts.append(scale.signed(rest))
        hover.append(f"{labels[-1]}, together: {scale.signed(rest)}")
        opacity.append(1.0)
    marks = _waterfall(decision.base, steps, texts, hover, opacity)
    ends = (scale.value(decision.base), decision.value_text)
    same = f" with this {decision.exposure}" if decision.exposure else ""
    unit = ", in percentage points" if scale.is_probability else ""
    doubt = " A pale bar with a ? could go either way." if min(opacity, default=1) < 1 else ""
    return Chart(
        "From a typical row to this one",
        marks,
        x=scale_axis(scale),
        y=Axis(categories=[f"A typical row: {ends[0]}", *labels, f"This row: {ends[1]}"]),
        caption=f"Read down from a typical row. Each bar is what one value adds or takes away"
        f"{unit} (its SHAP value).{doubt}",
        finding=f"The {scale.subject} is {ends[0]} for a typical row{same}, and {ends[1]} for "
        "this one.",
    )


def ledger_chart(decision: Decision, most: int = 12) -> Chart:
    """Draw what each tree and term adds on the latent scale.

    A click reports the tree's number, or 0 for a bar that is no tree's.
    """
    ledger, scale = decision.ledger, decision.scale
    unit = 1.0 if scale.is_probability else scale.unit

    def text(value: float, plus: str = "+") -> str:
        if ledger.multiplies:
            return factor_text(value) if plus else brief_number(math.exp(value), digits=4)
        size = amount_text(abs(value), unit) if decision.score is None else number_text(abs(value))
        return ("−" if value < 0 else plus) + size

    bars = [
        (
            r.contribution,
            f"Tree {r.tree}",
            f"{r.share:.0%} of the row ends in leaf {r.leaf}",
            r.tree,
        )
        for r in ledger.routes
    ]
    bars += [(e.contribution, f"{e.term}: {e.value}", "A term", 0) for e in ledger.entries]
    bars.sort(key=lambda bar: -abs(bar[0]))
    if len(bars) > most + 1:
        rest = f"{len(bars) - most:,} others"
        bars[most:] = [(sum(bar[0] for bar in bars[most:]), rest, rest, 0)]
    steps, labels, hover, ids = zip(*bars, strict=True) if bars else ((),) * 4
    kinds = ["tree"] * bool(ledger.routes) + ["term"] * bool(ledger.entries) or ["tree"]
    each = " and ".join(kinds)
    start, total = text(ledger.intercept, ""), text(ledger.total, "")
    parts = f"The start and the {' and '.join(f'{kind}s' for kind in kinds)}"
    categories = [f"Start: {start}", *labels, f"Total: {total}"]
    if ledger.multiplies:
        stops = np.exp(ledger.intercept + np.cumsum([0, *steps]))
        return Chart(
            f"What each {each} multiplies by",
            _waterfall(stops[0], np.diff(stops).tolist(), list(map(text, steps)), hover, 1.0, ids),
            x=Axis(scale.title),
            y=Axis(categories=categories),
            caption="The model is a product. A bar shows where its factor takes the running total.",
            finding=f"The start times these factors is {total}.",
        )
    finding = f"{parts} add up to {total}"
    caption = f"The model is a sum: every row has the same start, and each {each} adds to it."
    if decision.score is not None:
        finding += f", the score for a {scale.subject} of {decision.value_text}"
    elif len(decision.classes) == 2:
        finding += f", the log-odds for a chance of {decision.value_text}"
        if not scale.output:
            caption += " The rules print the other class's log-odds, with the opposite signs."
    elif decision.classes:
        finding += f". Against the other classes' scores, that is a chance of {decision.value_text}"
    elif ledger.total < decision.value - scale.resolution:
        finding += f", which is raised to the least prediction, {decision.value_text}"
    return Chart(
        f"What each {each} adds",
        _waterfall(ledger.intercept, steps, [text(step) for step in steps], hover, 1.0, ids),
        x=Axis(ledger.unit[0].upper() + ledger.unit[1:] if scale.is_probability else scale.title),
        y=Axis(categories=categories),
        caption=caption,
        finding=f"{finding}.",
    )


def scale_axis(scale: Scale) -> Axis:
    return Axis(scale.title, format=".0%" if scale.is_probability else "")


def _waterfall(
    start: float,
    steps: Sequence[float],
    texts: Sequence[str],
    hover: Sequence[str],
    opacity: Sequence[float] | float,
    ids: Sequence[int | str] | None = None,
) -> list[Mark]:
    """Return a dot for the start in row 0, a bar for each step, and a dot for the end."""
    stops = start + np.concatenate([[0], np.cumsum(steps)])
    rows = np.arange(len(stops))
    ends = stops[[0, -1]]
    return [
        Segments(stops, rows, stops, rows + 1, colour="muted"),
        Bars(
            steps,
            at=rows[1:],
            base=stops[:-1],
            colour=["positive" if step > 0 else "negative" for step in steps],
            opacity=opacity,
            text=texts,
            hover=hover,
            ids=ids,
        ),
        Ranges(ends, ends, ends, at=[0, len(stops)], colour="ink"),
    ]
