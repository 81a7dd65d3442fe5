"""What an export says about itself, as the lines of a comment."""

from __future__ import annotations

from collections.abc import Iterable
from textwrap import wrap

from ntk_core.decisions.verdicts import class_names
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.model_file import model_hash
from ntk_core.export.standalone import Dates, Labels, Numbers
from ntk_core.wording import quoted


def about_model(model: Model) -> list[str]:
    lines = [
        "A model from Neural Tree Kernel, with all its digits and soft gates.",
        f"Model hash (SHA-256): {model_hash(model)}",
        f"It predicts {quoted(model.target_name_)}.",
    ]
    if isinstance(model, NeuralTreeClassifier):
        decision = "the likeliest class"
        if cutoff := model.cutoff_:
            label = quoted(class_names(model)[cutoff.positive])
            decision = f"{label} from a probability of {cutoff.threshold}, else the likeliest other"
        lines.append(f"The prediction is {decision}. No row is referred to a person here.")
    if (name := model.exposure_column) is not None:
        lines.append(
            f"Where the exposure {quoted(name)} is not above zero, there is no prediction."
        )
    return lines


def about_columns(readers: Iterable[Numbers | Dates | Labels]) -> list[str]:
    return [
        "The columns that it reads:",
        *(f"  {quoted(x.name)}: {'a label' if isinstance(x, Labels) else x.form}" for x in readers),
        "A percentage keeps its printed size: 12.5% is 12.5. A time without a zone is in UTC.",
        'Empty text and marks such as "n/a" are gaps. Labels match whatever their case or spacing.',
        "A number or date in any other form is an error that names its column.",
    ]


def comment(lines: Iterable[str], mark: str) -> str:
    """Return the lines as a comment, which no character in them can end."""
    printable = ("".join(c if c.isprintable() else " " for c in line) for line in lines)
    return "".join(
        f"{mark} {part}".rstrip() + "\n" for line in printable for part in wrap(line, 96) or [""]
    )
