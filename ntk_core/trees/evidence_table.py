"""The evidence for each printed number, under the headings that the page and the PDF give it."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd

from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.tables.levels import label_text
from ntk_core.trees.information import is_line
from ntk_core.trees.rules.book import Rulebook
from ntk_core.wording import amount_text, brief_number, number_text, percent, quoted, signed_number


def evidence_table(
    rules: Rulebook, evidence: pd.DataFrame, label: str, bad: str | None = None
) -> pd.DataFrame:
    """Return some rows of ``.evidence`` under headings, for one of the `score_names`.

    Args:
        bad: Of two classes, the one whose rates to show. By default that is ``label``.
    """
    model, own = rules.model, evidence[evidence["label"] == label]
    # The leaves that restate terms hold one class's points alone.
    own = own[own["column"].notna() | (own["points"] != 0) | (own["standard_error"] != 0)]
    means = own[["observed", "predicted"]]
    if not isinstance(model, NeuralTreeClassifier):
        unit = model.typical_error
        texts, observed = means.map(_or_blank(lambda x: amount_text(x, unit))), "Observed mean"
    elif bad is None:
        texts, observed = means.map(_or_blank(percent)), f"Observed {quoted(label)}"
    else:
        rates = means if bad == label else (1 - means).round(12)
        texts, observed = rates.map(_or_blank(percent)), f"{quoted(bad)} rate"
    number = "Number" if model.gp_.drawn.trees else "Points"
    table = {
        "Part": list(map(_part_name, own["tree"], own["column"])),
        "Entry": own["entry"],
        "Factor or share" if model.family else number: [
            number_text(float(f"{x:.5g}") if model.family else x).replace("-", "−")
            for x in own["points"]
        ],
        "Standard error": own["standard_error"].map(_or_blank(_error_text)),
    }
    whole_rows = [f"{count:,}" for count in own["nearest_rows"]]
    if _parts_rows(rules):
        table["Nearest rows"] = whole_rows
        table["Rows, by parts"] = [f"{x:,.0f}" if x >= 0.5 or not x else "<1" for x in own["rows"]]
    else:
        table["Rows"] = whole_rows
    table |= {observed: texts["observed"], "Predicted": texts["predicted"]}
    if own["weight_of_evidence"].notna().any():
        table["WoE"] = own["weight_of_evidence"].map(_or_blank(signed_number))
    return pd.DataFrame(table)


def evidence_note(rules: Rulebook, evidence: pd.DataFrame) -> str:
    model, note = rules.model, ""
    if _parts_rows(rules):
        note = (
            "A row between two listed values is nearest to one, and counts towards both by parts, "
            "as it does towards a tree's leaves. Outcomes follow those parts. "
        )
    what = "Points or a leaf" if model.gp_.drawn.trees else "Points"
    what, none = ("A factor", 1) if model.family else (what, 0)
    note += f"{what} within two standard errors of {none} may be chance."
    if evidence[["tree", "column"]].notna().all(axis=1).any():
        note += " A tree's table only answers a question; where it lists shares, 1 is yes."
    if evidence["label"].nunique() > 1 and evidence["column"].isna().any():
        note += " A leaf's number is its amount times this class's factor."
    if evidence["standard_error"].isna().any():
        note += " A number with no standard error was set after training, or stored without one."
    if evidence["weight_of_evidence"].notna().any():
        favoured = model.gp_.favoured
        high, low = (quoted(label_text(model.classes_[k])) for k in (favoured, 1 - favoured))
        note += (
            f" WoE, the weight of evidence, is ln(the entry's share of the {high} rows / its share "
            f"of the {low} rows), so it favours {high} where it is positive, as points do. It "
            "takes the column alone, and points allow for the others. An entry that lacks a class "
            "is given half a row of it, or less if that would turn its sign."
        )
    return note


def _parts_rows(rules: Rulebook) -> bool:
    """Whether a row can count towards two entries or leaves."""
    gp = rules.model.gp_
    return bool(gp.drawn.trees) or any(map(is_line, gp.terms))


def _part_name(tree: object, column: object) -> str:
    names = [] if tree is pd.NA else [f"Tree {tree}"]
    return ": ".join([*names, column] if isinstance(column, str) else names)


def _error_text(error: float) -> str:
    return brief_number(float(f"{error:.2g}"))


def _or_blank(text: Callable[[float], str]) -> Callable[[float], str]:
    return lambda value: "" if np.isnan(value) else text(value)
