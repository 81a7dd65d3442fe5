"""What identifies the model and its data, and the block to sign."""

import hashlib
import platform
from collections.abc import Iterator
from importlib.metadata import version

import numpy as np
from sklearn.base import is_classifier

import ntk_core
from ntk_core.decisions.adverse import adverse_class
from ntk_core.decisions.verdicts import class_names
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.model_file import model_hash
from ntk_core.estimators.score_lines import scale_text
from ntk_core.evaluation.cutoffs import describe_cutoff, describe_referrals
from ntk_core.evaluation.directions import contradiction, describe_directions
from ntk_core.evaluation.model_report import ModelReport
from ntk_core.metrics.rows import Rows, rows_text
from ntk_core.report.brief import Brief
from ntk_core.report.document import Element, Facts, Paragraph, Signatures
from ntk_core.tables.conform import as_levels
from ntk_core.wording import joined, listed, quoted

_LIBRARIES = ("torch", "gpytorch", "scikit-learn", "pandas", "numpy")
_LISTED_APART = (
    "preset",
    "random_state",
    "monotonic_cst",
    "level_order",
    "protected",
    "split_by_time",
    "split_by_group",
    "weight_column",
    "count_column",
    "n_jobs",
    "scaling",
    "bands",
)
_HASHED_AT_ONCE = 50_000


def record(report: ModelReport, brief: Brief) -> Iterator[Element]:
    model = report.model
    defaults = type(model)().get_params()
    changed = [
        f"{name} = {value}"
        for name, value in model.get_params().items()
        if name not in _LISTED_APART and str(value or None) != str(defaults[name] or None)
    ]
    given = model.random_state
    seed = str(given) if isinstance(given, int | np.integer) else "None was set"
    libraries = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    pairs = [
        ("Settings", ", ".join([f"preset = {model.preset}", *changed])),
        ("Seed", seed),
        *_choices(model, brief),
        ("Model hash", model_hash(model)),
        *(
            (f"Data hash, {rows_text(report.kind_of(rows))}", data_hash(model, rows))
            for rows in (report.training, report.held_out)
            if rows
        ),
        ("Report made with", f"Neural Tree Kernel {ntk_core.__version__}"),
        ("Libraries", f"Python {platform.python_version()}, {libraries}"),
    ]
    yield Facts(pairs)
    yield Paragraph(
        "The hashes are SHA-256. The model's is that of its file, with any merges and cut-off. "
        "A data hash covers the target and the values that the model reads, row by row, whatever "
        "file format they came in."
    )


def _choices(model: Model, brief: Brief) -> Iterator[tuple[str, str]]:
    validation = model.validation
    plain = "No time or group column was named"
    yield (
        "Validation",
        f"Its own splits and folds test {validation.phrase}" if validation.column else plain,
    )
    yield "Weights", _weights(model)
    yield "Protected columns", listed(model.protected_columns, 50) or "No column was named"
    directions = describe_directions(model)
    if "summary" not in brief.sections:  # It is among its limitations.
        directions.append(contradiction(model))
    yield "Directions", "\n".join(filter(None, directions)) or "No direction was set"
    corrections = (f"{step.text} Reason: {step.reason}" for step in model.corrections)
    yield "Corrections", "\n".join(corrections) or "No correction was made"
    if bands := model.bands or {}:
        edges = ((name, np.atleast_1d(own)) for name, own in bands.items())
        yield (
            "Bands set",
            "\n".join(f"{name}: edges at {joined(own, len(own))}" for name, own in edges),
        )
    if model.gp_.scale is not None:
        yield "Scale", scale_text(model)
    if is_classifier(model):
        yield "Cut-off", describe_cutoff(model)
        yield "Referrals", describe_referrals(model)
    if (label := adverse_class(model)) is not None:
        yield "Adverse class", quoted(label)


def _weights(model: Model) -> str:
    if model.count_column is not None:
        return f"Counts of cases, from {quoted(model.count_column)}"
    if model.weight_column is not None:
        return f"Sampling weights, from {quoted(model.weight_column)}"
    return "Sampling weights, given in Python" if model.is_weighted_ else "Every row counts once"


def sign_off(report: ModelReport, brief: Brief) -> Iterator[Element]:
    yield Signatures(
        f"This decision is about the model whose hash begins {model_hash(report.model)[:12]}.",
        choices=("Approved", "Approved with conditions", "Not approved"),
        roles=("Prepared by", "Reviewed by", "Approved by"),
    )


def names_of(model: Model) -> list[str]:
    """Return the user's words that the model holds: its target, classes, columns and levels."""
    columns = model.encoder_.columns
    levels = (level for column in columns if column.kind == "level" for level in column.levels)
    classes = class_names(model) if is_classifier(model) else ()
    return [model.target_name_, *classes, *model.encoder_.names, *levels]


def data_hash(model: Model, rows: Rows) -> str:
    X, y = rows.X, rows.y
    digest = hashlib.sha256()
    for start in range(0, len(X), _HASHED_AT_ONCE):
        cells = model.read_cells(X.iloc[start : start + _HASHED_AT_ONCE])
        # NaN and zero each have more than one bit pattern.
        digest.update((np.where(np.isnan(cells), np.inf, cells) + 0.0).astype("<f8").tobytes())
    digest.update("\n".join(as_levels(y)).encode())
    return digest.hexdigest()
