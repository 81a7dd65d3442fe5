"""The paper's Figure 3, and what the surrogate says about a study's settings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ntk_core.figures.engine.chart import Axis, Bars, Chart, Line, Mark, Points
from ntk_core.figures.engine.palette import Colour
from ntk_core.wording import brief_number, joined

if TYPE_CHECKING:
    from ntk_core.tuning.insight import Insight
    from ntk_core.tuning.record import StudyRecord

_MOST_SETTINGS = 15


def progress_chart(records: Sequence[StudyRecord]) -> Chart:
    """Draw the best score so far of one study, or of several that share a metric."""
    first = records[0]
    marks: list[Mark] = []
    caption = f"{'Higher' if first.maximises else 'Lower'} is better. "
    if len(records) > 1:
        marks += [_best_line(record, record.name, i) for i, record in enumerate(records)]
        caption += "Each line is one study's best score so far."
    else:
        marks += [_trial_points(first), _best_line(first, "Best so far", 0)]
        caption += "Each dot is a trial, and the line follows the best so far."
    if len(records) == 1 and first.test_scores is not None:
        tested, name = first.test_scores[first.leaders], "Test score of the best so far"
        marks.append(Line(first.numbers, tested, step=True, dashed=True, colour=1, name=name))
        caption += " The test score plays no part in the search, so it is the one to quote."
    return Chart(
        "Best score so far",
        marks,
        x=Axis("Trial", format="d"),
        y=Axis(_capitalised(first.metric)),
        caption=caption,
        finding=" ".join(_outcome(record, named=len(records) > 1) for record in records),
        height=300,
    )


def importance_chart(insight: Insight) -> Chart:
    shown = insight.importance.head(_MOST_SETTINGS)
    leading = shown.index[shown >= shown.iloc[0] / 3][:3]
    cut = f" These are the top {len(shown)}." if len(shown) < len(insight.importance) else ""
    return Chart(
        "Which settings matter",
        [Bars(shown.to_numpy(), text=[f"{move:.2f}" for move in shown])],
        x=Axis("Mean change in predicted merit"),
        y=Axis(categories=list(shown.index)),
        caption="How far the surrogate's prediction moves when one setting is given another "
        f"trial's value. It knows only the values that were tried.{cut}",
        finding=f"The score depends most on {joined(leading)}.",
    )


def setting_chart(record: StudyRecord, name: str) -> Chart:
    """Draw each trial's score against one setting: the evidence for a cliff."""
    used = [i for i, trial in enumerate(record.scored) if name in trial.params]
    trials = [record.scored[i] for i in used]
    values, distribution = [t.params[name] for t in trials], trials[-1].distributions[name]
    if choices := getattr(distribution, "choices", None):
        places = np.array([distribution.to_internal_repr(value) for value in values])
        across = places + np.random.default_rng(0).uniform(-0.2, 0.2, len(places))
        axis = Axis(name, categories=[str(choice) for choice in choices])
    else:
        across = np.array(values)
        whole = "d" if pd.api.types.is_integer_dtype(across) else ""
        axis = Axis(name, log=getattr(distribution, "log", False), format=whole)
    hover = [_describe(record, i) for i in used]
    colours: list[Colour] = ["highlight" if trial is record.best else "accent" for trial in trials]
    return Chart(
        "",
        [Points(across, record.scores[used], colour=colours, opacity=0.8, hover=hover)],
        x=axis,
        y=Axis(_capitalised(record.metric)),
        caption="Each dot is a trial that used this setting, and the best trial has its own "
        "colour. A sudden step is a cliff. The other settings differ between dots too.",
    )


def value_text(value: object) -> str:
    return brief_number(value, digits=4) if isinstance(value, float) else str(value)


def _best_line(record: StudyRecord, name: str, colour: int) -> Line:
    return Line(record.numbers, record.scores[record.leaders], step=True, colour=colour, name=name)


def _trial_points(record: StudyRecord) -> Points:
    hover = [_describe(record, i) for i in range(len(record.scored))]
    return Points(record.numbers, record.scores, size=6, colour="muted", name="Trial", hover=hover)


def _describe(record: StudyRecord, position: int) -> str:
    trial = record.scored[position]
    settings = [f"{name}: {value_text(value)}" for name, value in trial.params.items()]
    heading = f"Trial {trial.number + 1}: {value_text(trial.value)}"
    return "\n".join([heading, *settings[:_MOST_SETTINGS]])


def _outcome(record: StudyRecord, *, named: bool) -> str:
    which = f"In {record.name}, the" if named else "The"
    best = record.best
    return (
        f"{which} best {record.metric} is {value_text(best.value)}, from trial {best.number + 1}."
    )


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
