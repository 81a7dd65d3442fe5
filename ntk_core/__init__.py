"""Gaussian processes over soft decision trees: models that can be read.

docs/python.md lists the public interface. Its names load on first use, so that ``ntk --help``
does not wait for PyTorch.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "AmbiguityError": "tables.options",
    "InputError": "errors",
    "MissingFontWarning": "report.fonts",
    "ModelReport": "evaluation.model_report",
    "NeuralForest": "kernel.forest",
    "NeuralTreeClassifier": "estimators.classifier",
    "NeuralTreeKernel": "kernel.tree_kernel",
    "NeuralTreeRegressor": "estimators.regressor",
    "ReadOptions": "tables.options",
    "explain": "explanations.shapley.values",
    "interpret": "trees.interpretation",
    "load": "estimators.model_file",
    "merge_nodes": "trees.merging",
    "read_table": "tables.reading",
    "save": "estimators.model_file",
    "size_curve": "trees.simplifying",
    "write_report": "report.writing",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
