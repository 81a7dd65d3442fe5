import ast
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import ntk_core
from ntk_core import Cutoff, InputError


def test_type_checkers_see_the_names_that_python_loads():
    tree = ast.parse(Path(ntk_core.__file__).read_text())
    (block,) = (node for node in tree.body if isinstance(node, ast.If))
    typed = {name.name: line.module for line in block.body for name in line.names}
    assert sorted(typed) == sorted(ntk_core.__all__)
    for name, module in typed.items():
        assert getattr(ntk_core, name) is getattr(import_module(module), name)


def test_the_manual_lists_every_name():
    manual = (Path(__file__).parents[1] / "docs/python.md").read_text()
    assert [name for name in ntk_core.__all__ if f"`{name}`" not in manual] == []


def test_a_pipeline_is_refused_everywhere_with_one_message(binary, tmp_path):
    X, y = binary.X, binary.y
    calls = {
        "save": (tmp_path / "m.ntk",),
        "interpret": (X, y),
        "merge_nodes": ([],),
        "correct": ("Why",),
        "undo": (),
        "measure_impact": (binary.model, X, y),
        "explain": (X,),
        "ModelReport": (X, y),
        "assess_model": (X, y),
        "cutoff_from_costs": ("bad", 5, 1),
        "cross_validate": (X, y),
        "measure_stability": (X, y),
        "write_report": (X, y, tmp_path / "r.pdf"),
    }
    messages = set()
    for name, arguments in calls.items():
        with pytest.raises(InputError, match="pass its last step") as caught:
            getattr(ntk_core, name)(make_pipeline(binary.model), *arguments)
        messages.add(str(caught.value))
    assert len(messages) == 1


def test_a_number_is_a_cut_off_on_the_second_class(binary):
    model = binary.model.with_cutoff(0.2)
    assert model.cutoff_ == Cutoff(1, 0.2)
    reached = model.predict_proba(binary.X_new)[:, 1] >= 0.2
    np.testing.assert_array_equal(model.predict(binary.X_new) == model.classes_[1], reached)
    for bad in (1.5, float("nan"), "0.2", True):
        with pytest.raises(InputError, match="cut-off is"):
            model.with_cutoff(bad)
