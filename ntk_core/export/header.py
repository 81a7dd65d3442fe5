"""What an export says about itself."""

from __future__ import annotations

from collections.abc import Iterable
from textwrap import wrap

from ntk_core.decisions.adverse import MOST_REASONS, adverse_class
from ntk_core.decisions.verdicts import class_names
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.model_file import model_hash
from ntk_core.estimators.score_lines import band_text, pass_mark_text, scale_text
from ntk_core.export.omissions import Format, omissions
from ntk_core.wording import quoted


def about_model(model: Model, form: Format) -> list[str]:
    # No user's text may stand in the first two lines, where Python looks for an encoding.
    lines = [
        "A model from Neural Tree Kernel, with all its digits.",
        f"Model hash (SHA-256): {model_hash(model)}",
        f"It predicts {quoted(model.target_name_)}.",
    ]
    if isinstance(model, NeuralTreeClassifier):
        lines += _about_decision(model)
    if (name := model.exposure_column) is not None:
        lines.append(
            f"Where the exposure {quoted(name)} is not above zero, there is no prediction."
        )
    return [*lines, *omissions(model, form)]


def _about_decision(model: NeuralTreeClassifier) -> list[str]:
    if model.gp_.scale:
        lines = [scale_text(model), pass_mark_text(model)]
    elif cutoff := model.cutoff_:
        label = quoted(class_names(model)[cutoff.positive])
        lines = [
            f"The prediction is {label} from a probability of {cutoff.threshold}, else the "
            "likeliest other class."
        ]
    else:
        lines = ["The prediction is the likeliest class."]
    lines.append(band_text(model) if model.referrals_.refers_any else "Nobody is referred.")
    if model.is_scorecard and (adverse := adverse_class(model)) is not None:
        lines.append(
            f"The reasons of a row predicted {quoted(adverse)} are the {MOST_REASONS} codes that "
            "lose most points against their reference. Of two that tie, the one listed first leads."
        )
    return [line for line in lines if line]


def comment(lines: Iterable[str], mark: str) -> str:
    """Return the lines as a comment, which no character in them can end."""
    printable = ("".join(c if c.isprintable() else " " for c in line) for line in lines)
    return "".join(
        f"{mark} {part}".rstrip() + "\n" for line in printable for part in wrap(line, 96) or [""]
    )
