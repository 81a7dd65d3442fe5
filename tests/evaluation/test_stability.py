import json
from dataclasses import replace

import pytest

from ntk_core.errors import InputError
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.evaluation import stability
from ntk_core.evaluation.stability import Stability, measure_stability
from ntk_core.figures.engine.plotly import to_plotly
from ntk_core.figures.stability import stability_charts


@pytest.fixture
def check(monkeypatch):
    """Measure stability with given models standing in for the refits, so the answer is known."""

    def with_refits(fitted, models):
        def refit(model, rows, seed):
            with_refits.calls.append((seed, len(rows)))
            return models[len(with_refits.calls) - 1]

        with_refits.calls = []
        monkeypatch.setattr(stability, "refit", refit)
        return measure_stability(fitted.model, fitted.X, fitted.y, fitted.X_new[:12], len(models))

    return with_refits


@pytest.mark.parametrize("name", ["binary", "multiclass", "regression"])
def test_everything_holds_when_the_refits_equal_the_model(name, request, check):
    fitted = request.getfixturevalue(name)
    found = check(fitted, [fitted.model] * 2)
    unchanged = 0 if name == "regression" else 1
    assert [(a.decisions, a.reasons) for a in found.agreements] == [(unchanged, 1)] * 2
    assert all(c.low == c.importance == c.high and c.used == 2 for c in found.columns)
    assert Stability.from_dict(json.loads(json.dumps(found.to_dict(), allow_nan=False))) == found
    assert to_plotly(stability_charts(found)[0]).data


def test_seeds_and_resamples_take_turns_and_are_told_apart(binary, treeless, check):
    found = check(binary, [binary.model, treeless.model] * 2)
    seeds, sizes = zip(*check.calls, strict=True)
    assert len({binary.model.seed_, *seeds}) == 5
    assert sizes == (600, 480, 600, 480)
    assert [agreement.reasons for agreement in found.agreements] == [1, 0]
    assert found.column_sentence.startswith("None of the leading columns holds")


def test_a_reason_that_turns_round_has_not_held(regression, check):
    gp = regression.model.gp_
    trees = tuple(replace(tree, curve=tree.curve.scaled(-1)) for tree in gp.trees)
    terms = tuple(replace(term, points=-term.points) for term in gp.terms)
    mirrored = regression.model.with_gp(replace(gp, trees=trees, terms=terms))
    assert [a.reasons for a in check(regression, [mirrored] * 2).agreements] == [0, 0]


def test_a_model_with_no_trees(treeless, check):
    model = treeless.model.with_cutoff(Cutoff(0, 0.25))
    found = check(treeless._replace(model=model), [model] * 2)
    assert "uses no column" in found.sentences[0]
    assert "no merges and a cut-off of 25.0%" in found.basis
    assert stability_charts(found) == []


def test_a_damaged_result_is_an_input_error():
    with pytest.raises(InputError, match="Run the check again"):
        Stability.from_dict({"refits": "many"})
