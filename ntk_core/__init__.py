"""Gaussian processes over soft decision trees: models that can be read.

docs/python.md lists the public interface. Its names load on first use, so that ``ntk --help``
does not wait for pandas, nor a prediction for PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

_HOMES = {
    "AmbiguityError": "tables.options",
    "Cutoff": "estimators.cutoff",
    "InputError": "errors",
    "InputWarning": "errors",
    "MissingFontWarning": "report.fonts",
    "ModelReport": "evaluation.model_report",
    "NeuralForest": "kernel.forest",
    "NeuralTreeClassifier": "estimators.classifier",
    "NeuralTreeKernel": "kernel.tree_kernel",
    "NeuralTreeRegressor": "estimators.regressor",
    "ReadOptions": "tables.options",
    "Scaling": "estimators.scaling",
    "adverse_reasons": "decisions.adverse",
    "assess_model": "evaluation.assessment",
    "correct": "trees.corrections.corrector",
    "cross_validate": "evaluation.folds",
    "cutoff_from_costs": "evaluation.cutoffs",
    "explain": "explanations.shapley.values",
    "export_pmml": "export.pmml.scorecard",
    "export_python": "export.python_file",
    "export_sql": "export.sql.query",
    "export_table": "export.table",
    "group_rates": "evaluation.groups",
    "hold_out": "estimators.validation",
    "interpret": "trees.interpretation",
    "load": "estimators.model_file",
    "measure_impact": "evaluation.impact",
    "measure_stability": "evaluation.stability",
    "merge_nodes": "trees.merging",
    "monitor": "evaluation.monitor",
    "read_table": "tables.reading",
    "save": "estimators.model_file",
    "size_curve": "trees.simplifying",
    "undo": "trees.history",
    "write_report": "report.writing",
}

if TYPE_CHECKING:
    from ntk_core.decisions.adverse import adverse_reasons as adverse_reasons
    from ntk_core.errors import InputError as InputError
    from ntk_core.errors import InputWarning as InputWarning
    from ntk_core.estimators.classifier import NeuralTreeClassifier as NeuralTreeClassifier
    from ntk_core.estimators.cutoff import Cutoff as Cutoff
    from ntk_core.estimators.model_file import load as load
    from ntk_core.estimators.model_file import save as save
    from ntk_core.estimators.regressor import NeuralTreeRegressor as NeuralTreeRegressor
    from ntk_core.estimators.scaling import Scaling as Scaling
    from ntk_core.estimators.validation import hold_out as hold_out
    from ntk_core.evaluation.assessment import assess_model as assess_model
    from ntk_core.evaluation.cutoffs import cutoff_from_costs as cutoff_from_costs
    from ntk_core.evaluation.folds import cross_validate as cross_validate
    from ntk_core.evaluation.groups import group_rates as group_rates
    from ntk_core.evaluation.impact import measure_impact as measure_impact
    from ntk_core.evaluation.model_report import ModelReport as ModelReport
    from ntk_core.evaluation.monitor import monitor as monitor
    from ntk_core.evaluation.stability import measure_stability as measure_stability
    from ntk_core.explanations.shapley.values import explain as explain
    from ntk_core.export.pmml.scorecard import export_pmml as export_pmml
    from ntk_core.export.python_file import export_python as export_python
    from ntk_core.export.sql.query import export_sql as export_sql
    from ntk_core.export.table import export_table as export_table
    from ntk_core.kernel.forest import NeuralForest as NeuralForest
    from ntk_core.kernel.tree_kernel import NeuralTreeKernel as NeuralTreeKernel
    from ntk_core.report.fonts import MissingFontWarning as MissingFontWarning
    from ntk_core.report.writing import write_report as write_report
    from ntk_core.tables.options import AmbiguityError as AmbiguityError
    from ntk_core.tables.options import ReadOptions as ReadOptions
    from ntk_core.tables.reading import read_table as read_table
    from ntk_core.trees.corrections.corrector import correct as correct
    from ntk_core.trees.history import undo as undo
    from ntk_core.trees.interpretation import interpret as interpret
    from ntk_core.trees.merging import merge_nodes as merge_nodes
    from ntk_core.trees.simplifying import size_curve as size_curve
else:
    # Hidden from type checkers, so that they report a misspelt name.
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES})
