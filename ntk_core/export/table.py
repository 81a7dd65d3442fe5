"""A card of terms as one CSV, for a spreadsheet or a rating engine."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.decisions.adverse import adverse_class, columns_by_code
from ntk_core.decisions.letters import gap_wordings, reason_codes
from ntk_core.decisions.points_lost import reference_points
from ntk_core.decisions.verdicts import class_names
from ntk_core.errors import InputError
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model, require_model
from ntk_core.estimators.model_file import model_hash
from ntk_core.estimators.referrals import Band
from ntk_core.estimators.score_lines import pass_mark, referred_scores
from ntk_core.export.entries import entries_of
from ntk_core.export.header import about_model
from ntk_core.features.columns import Column, LevelColumn
from ntk_core.gp.factors import as_factors
from ntk_core.gp.links import Identity
from ntk_core.gp.term import Term
from ntk_core.tables.writing import csv_bytes
from ntk_core.trees.rules.points import CALENDAR_NAMES

_Row = dict[str, str]
_COLUMNS = ["kind", "column", "part", "value", "from", "to"]


def table_refusal(model: Model) -> str:
    """Say why the model is no plain table. Empty where it is one."""
    if not model.gp_.trees:
        return ""
    return (
        "This model has trees, which no table of points can hold. Export it as SQL or Python, or "
        'train the "scorecard" preset.'
    )


def export_table(model: Model) -> str:
    """Return CSV text with a row for each entry of the card, and for each part of its policy."""
    require_model(model)
    if refusal := table_refusal(model):
        raise InputError(refusal)
    rows = [
        {"kind": "hash", "value": model_hash(model)},
        *({"kind": "note", "value": line} for line in about_model(model, "table")),
        {"kind": "base", **_amounts(model, model.gp_.intercept)},
        *(row for term in model.gp_.terms for row in _term_rows(model, term)),
        *_link_rows(model),
    ]
    if isinstance(model, NeuralTreeClassifier):
        rows += _decision_rows(model)
    if model.is_scorecard and model.adverse_ is not None:
        rows += _reason_rows(model)
    frame = pd.DataFrame(rows, columns=[*_COLUMNS, *_amounts(model, model.gp_.intercept)])
    return csv_bytes(frame.fillna("")).decode()


def _amounts(model: Model, points: Floats) -> _Row:
    if model.gp_.multiplies:
        return {"factor": _number(as_factors(points)[0])}
    if len(points) == 1:
        return {"points": _number(points[0])}
    pairs = zip(class_names(model), points, strict=True)
    return {f"points_{name}": _number(own) for name, own in pairs}


def _term_rows(model: Model, term: Term) -> Iterator[_Row]:
    column, part = model.encoder_.columns[term.at], term.slots.part
    for entry in entries_of(term):
        row = {"kind": entry.kind, "column": column.name, "part": part or ""}
        if part and entry.kind == "level":
            position = int(entry.cell)
            row["value"] = str(position) if part == "hour" else CALENDAR_NAMES[part][position]
        elif not math.isnan(entry.cell):
            row["value"] = _cell(column, entry.cell)
        ends = {"from": entry.low, "to": entry.high}
        row |= {name: _cell(column, end) for name, end in ends.items() if math.isfinite(end)}
        yield row | _amounts(model, entry.points)


def _link_rows(model: Model) -> Iterator[_Row]:
    """Yield what turns a sum of points into a prediction."""
    if model.exposure_column is not None:
        yield {"kind": "exposure", "column": model.exposure_column}
    if isinstance(model.link, Identity) and math.isfinite(model.link.floor):
        yield {"kind": "floor", "value": _number(model.link.floor)}
    if isinstance(model, NeuralTreeClassifier) and model.gp_.n_latents == 1:
        names, high = class_names(model), model.gp_.favoured
        yield {"kind": "high_class", "value": names[high]}
        yield {"kind": "low_class", "value": names[1 - high]}
    if scale := model.gp_.scale:
        yield {"kind": "scale_score", "value": _number(scale.base_score)}
        yield {"kind": "scale_odds", "value": _number(scale.odds)}
        yield {"kind": "scale_double", "value": _number(scale.points_to_double)}


def _decision_rows(model: NeuralTreeClassifier) -> Iterator[_Row]:
    if model.gp_.scale:
        yield {"kind": "pass_score", "from": _number(pass_mark(model))}
        if ends := referred_scores(model):
            yield {"kind": "refer_score", **_span(*ends)}
        return
    names, band, cutoff = class_names(model), model.referrals_, model.cutoff_
    if cutoff is not None:
        threshold = _number(cutoff.threshold)
        yield {"kind": "cutoff", "value": names[cutoff.positive], "from": threshold}
    if isinstance(band, Band) and band.ends is not None:
        watched = names[1 if cutoff is None else cutoff.positive]
        yield {"kind": "refer_probability", "value": watched, **_span(*band.ends)}
    if isinstance(band, Band) and band.lead > 1:
        yield {"kind": "refer_lead", "to": _number(band.lead)}


def _reason_rows(model: Model) -> Iterator[_Row]:
    yield {"kind": "adverse_class", "value": str(adverse_class(model))}
    reference, codes, for_gaps = reference_points(model), reason_codes(model), gap_wordings(model)
    for code, columns in columns_by_code(model).items():
        for at in columns:
            name = model.encoder_.names[at]
            points = _number(reference[at])
            yield {"kind": "reference", "column": name, "value": code, "points": points}
            yield {"kind": "wording", "column": name, "value": codes[name][1]}
            yield {"kind": "gap_wording", "column": name, "value": for_gaps[name]}


def _span(low: float, high: float) -> _Row:
    ends = {"from": low, "to": high}
    return {name: _number(end) for name, end in ends.items() if math.isfinite(end)}


def _cell(column: Column, cell: float) -> str:
    if isinstance(column, LevelColumn):
        return column.levels[int(cell)]
    if column.kind == "date":
        stamp = str(np.datetime64(round(cell * 86_400), "s"))
        return stamp.removesuffix("T00:00:00").replace("T", " ")
    return _number(cell)


def _number(value: float) -> str:
    # A spreadsheet would run "-inf" as a formula. Programs read this as an infinity too.
    return repr(float(value) + 0.0).removesuffix(".0").replace("inf", "1e999")
