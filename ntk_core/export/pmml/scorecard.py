"""Write the document: its fields, its characteristics, and the score with its reason codes."""

from __future__ import annotations

import math
from collections.abc import Collection
from xml.etree.ElementTree import Element, indent, tostring

from ntk_core.decisions.adverse import MOST_REASONS, columns_by_code
from ntk_core.decisions.points_lost import better_side, reference_points
from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model, require_model
from ntk_core.estimators.score_lines import pass_mark
from ntk_core.export.header import about_model
from ntk_core.export.pmml.attributes import key_field, label_attributes, number_attributes
from ntk_core.export.pmml.elements import apply, constant, element, field_ref
from ntk_core.export.spellings import Spellings
from ntk_core.export.standalone import Labels
from ntk_core.features.columns import Column, LevelColumn
from ntk_core.wording import listed, quoted

_CODES = [f"adverse_code_{n}" for n in range(1, MOST_REASONS + 1)]
_RANKED = [f"reason_code_{n}" for n in range(1, MOST_REASONS + 1)]
_ABOUT_TIES = (
    "Each baselineScore is the card's reference points. Engines break ties in their own ways, so "
    "a code's first one is moved by a fraction of a point that grows down the list."
)


def pmml_refusal(model: Model) -> str:
    """Say why the model is no PMML scorecard. Empty where it is one."""
    if model.gp_.scale is None:
        return (
            "PMML is for a scorecard in bands and whole points, and this model has no scale. Train "
            "one with a scale, or export this one as SQL or Python."
        )
    if not model.gp_.terms:
        return "This card has no terms, and a PMML scorecard needs one. Export it as SQL or Python."
    columns = _columns(model)
    if dates := [column.name for column in columns if column.kind == "date"]:
        return (
            f"The card reads dates from {listed(dates)}, and this PMML reads only numbers and "
            "labels. Train on a number instead, such as an age in days, or export SQL or Python."
        )
    if taken := [x.name for x in columns if x.name in ("score", *_CODES, *_RANKED)]:
        return (
            f"The column {quoted(taken[0])} has the name of an output, which PMML does not allow. "
            "Rename it and train again, or export SQL or Python."
        )
    return ""


def export_pmml(model: Model) -> str:
    """Return a scaled scorecard as PMML 4.4, which gives ``score`` and any ``adverse_code_N``."""
    require_model(model)
    if refusal := pmml_refusal(model):
        raise InputError(refusal)
    columns, has_reasons = _columns(model), model.adverse_ is not None
    names = {column.name for column in columns}
    keys = {x.name: _key_name(x.name, names) for x in columns if isinstance(x, LevelColumn)}
    parts = [
        element("MiningSchema", *(element("MiningField", name=x.name) for x in columns)),
        element("Output", *_outputs(model)),
    ]
    if keys:
        parts.append(element("LocalTransformations", *map(key_field, keys, keys.values())))
    parts.append(element("Characteristics", *_characteristics(model, keys)))
    card = element(
        "Scorecard",
        *parts,
        functionName="regression",
        initialScore=model.gp_.intercept[0],
        useReasonCodes="true" if has_reasons else "false",
    )
    if has_reasons:
        card.set("reasonCodeAlgorithm", "pointsBelow" if better_side(model) > 0 else "pointsAbove")

    about = [*about_model(model, "pmml"), *([_ABOUT_TIES] if has_reasons else [])]
    document = element(
        "PMML",
        element("Header", element("Application", name="Neural Tree Kernel"), *map(_note, about)),
        element("DataDictionary", *map(_data_field, columns)),
        card,
        xmlns="http://www.dmg.org/PMML-4_4",
        version="4.4",
    )
    indent(document)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(document, encoding="unicode")}\n'


def _columns(model: Model) -> list[Column]:
    return [model.encoder_.columns[at] for at in dict.fromkeys(x.at for x in model.gp_.terms)]


def _key_name(column: str, taken: Collection[str]) -> str:
    name = f"key({column})"
    while name in taken:
        name += "_"
    return name


def _note(text: str) -> Element:
    note = element("Annotation")
    note.text = text
    return note


def _data_field(column: Column) -> Element:
    if isinstance(column, LevelColumn):
        return element("DataField", name=column.name, optype="categorical", dataType="string")
    return element("DataField", name=column.name, optype="continuous", dataType="double")


def _characteristics(model: Model, keys: dict[str, str]) -> list[Element]:
    spellings, reasons, found = Spellings.of(model), _reasons(model), []
    for term in model.gp_.terms:
        column = model.encoder_.columns[term.at]
        if isinstance(column, LevelColumn):
            labels = spellings.reader(column)
            assert isinstance(labels, Labels)
            attributes = label_attributes(column, labels, keys[column.name], term)
        else:
            attributes = list(number_attributes(column, term))
        reason = reasons.get(term.at, {})
        found.append(element("Characteristic", *attributes, name=column.name, **reason))
    return found


def _reasons(model: Model) -> dict[int, dict[str, str | float]]:
    """Return the reason code and the baseline of the column at each position."""
    if model.adverse_ is None:
        return {}
    codes, baselines = columns_by_code(model), reference_points(model)
    # Together these stay under a tenth of a point, so they decide only between equal losses.
    digits = len(str(len(codes))) + 1
    reasons: dict[int, dict[str, str | float]] = {}
    for place, (code, columns) in enumerate(codes.items(), 1):
        baselines[columns[0]] -= better_side(model) * place / 10**digits
        for at in columns:
            reasons[at] = {"reasonCode": code, "baselineScore": round(baselines[at], digits)}
    return reasons


def _outputs(model: Model) -> list[Element]:
    number, text = ("continuous", "double"), ("categorical", "string")
    outputs = [_output("score", "predictedValue", *number)]
    if model.adverse_ is None:
        return outputs
    for rank, name in enumerate(_RANKED, 1):
        outputs.append(_output(name, "reasonCode", *text))
        outputs[-1].attrib |= {"rank": str(rank), "isFinalResult": "false"}
    for name, ranked, before in zip(_CODES, _RANKED, [None, *_RANKED], strict=False):
        code = field_ref(ranked)
        if before is not None:
            # Where the reasons run out, an engine may repeat the last.
            code = apply("if", apply("notEqual", field_ref(ranked), field_ref(before)), code)
        outputs.append(_output(name, "transformedValue", *text))
        outputs[-1].append(apply("if", _is_adverse(model), code))
    return outputs


def _is_adverse(model: Model) -> Element:
    mark = pass_mark(model)
    mark = math.copysign(1e300, mark) if math.isinf(mark) else mark
    comparison = "lessThan" if better_side(model) > 0 else "greaterOrEqual"
    return apply(comparison, field_ref("score"), constant(mark))


def _output(name: str, feature: str, optype: str, data_type: str) -> Element:
    return element("OutputField", name=name, feature=feature, optype=optype, dataType=data_type)
