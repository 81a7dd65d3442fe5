import re

import numpy as np
import pandas as pd
import pytest

import ntk_core
from ntk_core import InputError
from ntk_core.cli.main import main
from ntk_core.decisions.adverse import find_adverse, reasons_basis
from ntk_core.decisions.borderline import Borderline
from ntk_core.decisions.decision import decide
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.estimators.model_file import from_bytes, to_bytes
from ntk_core.report.decision_page import decision_pdf
from tests.browser.driver import pdf_text

CODES = {"amount": ("A7", "A loan of {value} is too large")}


@pytest.mark.parametrize(
    ("name", "label"), [("binary_trees", 0), ("binary_trees", 1), ("multiclass", 2)]
)
def test_reasons_are_the_largest_shap_values_against_the_row(name, label, request):
    model, _, _, X, _ = request.getfixturevalue(name)
    label = model.classes_[label]
    model, X = model.with_adverse_class(label), X[:30]
    reference = model.encoder_.write(Borderline.of(model).cells)
    effects = pd.DataFrame(
        ntk_core.explain(model, X, reference)[:, :, label].values, columns=X.columns
    )
    found = [find_adverse(model, row) for row in model.read_cells(X)]
    assert [bool(reasons) for reasons in found] == list(model.predict(X) == label)
    for row, reasons in enumerate(found):
        expected = effects.iloc[row].nlargest(len(reasons))
        assert [reason.column for reason in reasons] == list(expected.index)
        assert (expected > 0).all() and len(reasons) <= 4


@pytest.mark.parametrize("threshold", [0.5, 0.15])
def test_the_reference_lies_just_on_the_good_side_of_the_cutoff(binary, threshold):
    model = binary.model.with_adverse_class("bad").with_cutoff(Cutoff(0, threshold))
    chances = model.predict_proba(model.encoder_.write(Borderline.of(model).cells))[:, 0]
    assert threshold - 0.1 < chances.min() <= chances.max() < threshold


def test_where_nobody_escapes_the_reference_says_so(binary):
    model = binary.model.with_adverse_class("bad").with_cutoff(Cutoff(0, 0.0))
    assert "nearest to escaping" in reasons_basis(model)


def test_a_model_that_reads_nothing_gives_no_reason(treeless):
    model = treeless.model.with_adverse_class(treeless.model.predict(treeless.X[:1])[0])
    assert (ntk_core.adverse_reasons(model, treeless.X[:3]) == "").all(axis=None)


def test_codes_are_saved_and_reach_the_file_and_the_pdf(binary, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = from_bytes(to_bytes(binary.model.with_adverse_class("bad", CODES)))
    X = binary.X_new[:12].assign(amount=29_000)
    X.to_csv("new.csv", index=False)
    scored = {}
    for name, saved, flags in [
        ("plain", binary.model, []),
        ("adverse", model, ["--adverse", "bad"]),
    ]:
        ntk_core.save(saved, "m.ntk")
        assert (
            main(["predict", "m.ntk", "new.csv", "--out", "s.csv", "--reasons", "2", *flags]) == 0
        )
        scored[name] = pd.read_csv("s.csv", keep_default_na=False)
    assert scored["adverse"][list(scored["plain"])].equals(scored["plain"])
    expected = ntk_core.adverse_reasons(model, X)
    assert (scored["adverse"][list(expected)].to_numpy() == expected.to_numpy()).all()
    row = np.flatnonzero(expected["adverse_code_1"] == "A7")[0]
    page = pdf_text(decision_pdf(model, decide(model, X.iloc[[row]])).content)
    assert (
        re.search(r"A7 [\d.]+ A loan of 29,000 is too large", page) and "only just escape" in page
    )


@pytest.mark.parametrize(
    ("label", "codes", "message"),
    [
        ("worse", None, 'no class "worse"'),
        ("bad", {"amont": ("A", "B")}, '"amont"'),
        ("bad", {"amount": "A7"}, "a code and a wording"),
    ],
)
def test_mistakes_are_named(binary, label, codes, message):
    with pytest.raises(InputError, match=message):
        binary.model.with_adverse_class(label, codes)
