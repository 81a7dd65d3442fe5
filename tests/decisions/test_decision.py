from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit

import ntk_core
from ntk_core.decisions.decision import decide
from ntk_core.decisions.verdicts import REFER, telling_rows
from ntk_core.decisions.what_if import entries_of, typical_row, with_entries
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.explanations.precedents import Casebook
from ntk_core.figures.decision import ledger_chart, reasons_chart, verdict_chart
from ntk_core.figures.engine.plotly import to_plotly
from ntk_core.gp.grid import prior_root
from ntk_core.training.dense.prior import base_kernel
from ntk_core.wording import amount_text, percent_text, threshold_text
from tests.handmade import random_model

MODELS = ["binary", "multiclass", "regression", "scorecard", "ensemble", "networks", "treeless"]


@pytest.mark.parametrize("name", MODELS)
def test_everything_adds_up_to_the_models_own_prediction(name, request):
    model, X, y, X_new, _ = request.getfixturevalue(name)
    row = X_new.iloc[[3]]
    decision = decide(model, row, casebook=Casebook.of(model, X, y))
    ledger, output = decision.ledger, decision.scale.output
    if name == "regression":
        value, bounds = model.predict(row)[0], model.predict_interval(row)[0]
        assert ledger.total == pytest.approx(value)
    else:
        value, bounds = model.predict_proba(row)[0, output], model.predict_interval(row)[0, output]
        assert decision.label == model.predict(row)[0]
        assert name == "multiclass" or expit(ledger.total) == pytest.approx(value)
    assert [decision.value, *decision.bounds[output]] == pytest.approx([value, *bounds])
    added = sum(route.contribution for route in (*ledger.routes, *ledger.entries))
    assert ledger.intercept + added == pytest.approx(ledger.total, abs=1e-9)
    assert abs(decision.rest) <= 6 * decision.scale.resolution
    assert (decision.name, decision.seen) == ("Row 604", False)

    for chart, end in (
        (reasons_chart(decision, 2), value),
        (ledger_chart(decision, 2), ledger.total),
    ):
        assert chart.marks[-1].middle[-1] == pytest.approx(end, abs=decision.scale.resolution)
        to_plotly(chart)
    to_plotly(verdict_chart(decision, before=decision))


def test_the_verdict_follows_the_interval_and_the_cutoff(binary):
    row = binary.X_new.iloc[[np.abs(binary.model.predict_proba(binary.X_new)[:, 0] - 0.4).argmin()]]
    low, high = binary.model.predict_interval(row)[0, 0]
    for threshold, verdict, words in [
        (low * 0.99, "bad", 'so the verdict is "bad".'),
        (low * 1.01, "bad", "close call"),
        (high * 0.99, "good", "close call"),
        (high * 1.01, "good", "is below"),
    ]:
        decision = decide(binary.model.with_cutoff(Cutoff(0, threshold)), row)
        assert decision.verdict == verdict
        assert words in decision.summary
        assert f"cut-off of {threshold_text(threshold)}" in decision.summary


def test_reasons_are_the_shap_values_with_those_for_the_decision_first(binary):
    model, rows = binary.model, binary.X_new[:8]
    values = ntk_core.explain(model, rows)[:, :, "bad"].values
    for (_, row), own in zip(rows.groupby(level=0), values, strict=True):
        decision = decide(model, row, fixed=model.encoder_.names)
        effects = dict(zip(rows.columns, own, strict=True))
        assert decision.scale.label == "bad"
        for reason in decision.reasons:
            assert reason.effect == pytest.approx(effects[reason.column], abs=1e-6)
            assert reason.supports == ((reason.effect > 0) == (decision.label == "bad"))
            verb = "raises" if reason.effect > 0 else "lowers"
            assert (
                f'{verb} the chance of "bad" by {abs(reason.effect) * 100:.1f}' in reason.sentence
            )
        order = [(not reason.supports, -abs(reason.effect)) for reason in decision.reasons]
        assert order == sorted(order)


@pytest.mark.parametrize(("stretch", "unsure"), [(0, False), (1e4, True)])
def test_reasons_are_marked_as_the_posterior_widens(binary, stretch, unsure):
    gp = binary.model.gp_
    gp = replace(gp, posterior=replace(gp.posterior, spread=gp.posterior.spread * stretch))
    reasons = decide(binary.model.with_gp(gp), binary.X_new[:1]).reasons
    assert {(r.unsure, "unsure" in r.sentence) for r in reasons} == {(unsure, unsure)}


def test_each_unfamiliar_value_gets_a_warning(binary):
    model, X = binary.model, binary.X
    entries = {
        "age": 140.0,
        "purpose": "yacht",
        "amount": None,
        "opened": pd.Timestamp("1999-01-02"),
    }
    decision = decide(model, with_entries(X[:1], entries))
    age, amount, purpose, opened = decision.warnings
    assert age == "age is 140, outside the training range of 19 to 74, so it counts as 74."
    assert amount.startswith("amount is missing, which it never was in training")
    assert purpose.startswith('purpose is "yacht", a level rare or unseen in training')
    assert opened.startswith(
        f"opened is 1999-01-02, outside the training range of {X['opened'].min().date()}"
    )
    assert decision.values["purpose"] == "yacht"
    edge = with_entries(X[:1], {"age": 74.0, "income": None, "purpose": " CAR"})
    assert decide(model, edge).warnings == ()


@pytest.mark.parametrize("dense", [True, False])
def test_precedents_are_near_under_the_gpytorch_kernel_and_in_the_columns(regression, dense):
    model, X, y, X_new, _ = regression
    if dense:
        model = random_model(X := X.drop(columns="loan_id"), 0)
        model.noise_variance_, X_new = 1.0, X_new[X.columns]
    casebook = Casebook.of(model, X, y)
    cells = model.read_cells(pd.concat([X_new[:1], X]))
    alike = np.zeros(len(X))
    if dense:
        outputs = torch.from_numpy(model.gp_.outputs(model.inputs(cells)))[..., None]
        alike = base_kernel("rbf")(outputs[:, :1], outputs[:, 1:]).to_dense().mean(0)[0].numpy()
        spread = np.zeros((4, 12, 1, 1))
        doubt = replace(model.gp_.posterior, basis=prior_root("rbf"), curve_spread=spread)
        model.gp_ = replace(model.gp_, posterior=doubt)
    decision = decide(model, X_new[:1], casebook=casebook)
    for term, share in zip(model.gp_.terms, casebook.term_shares, strict=True):
        points = term.read(cells)[0]
        span = np.ptp(term.points)
        alike += share * (1 - np.abs(points[1:] - points[0]) / span)
    table = pd.DataFrame(cells)
    apart = (table.rank(pct=True) - table.rank(pct=True).iloc[0]).abs().fillna(1)
    levels = [column.kind == "level" for column in model.encoder_.columns]
    apart.loc[:, levels] = np.sign(apart.loc[:, levels])
    alike *= 1 - apart.to_numpy()[1:] @ casebook.weights
    rows = [precedent.row for precedent in decision.precedents]
    assert [p.similarity for p in decision.precedents] == pytest.approx(alike[rows], abs=0.02)
    assert alike[rows].min() > np.sort(alike)[-5] - 0.03
    assert [p.outcome for p in decision.precedents] == y[rows].tolist()
    assert decision.precedent_table()["Row"].tolist()[1] == f"Row {rows[0] + 1}"


def test_precedents_that_differ_only_beyond_a_gate_are_told_apart(regression):
    model, X, y, _, _ = regression
    rows = X.iloc[[0] * 6].assign(amount=np.arange(30, 36) * 1000).reset_index(drop=True)
    found = decide(model, rows[:1], casebook=Casebook.of(model, rows, y[:6])).precedents
    assert [precedent.row for precedent in found] == [1, 2, 3, 4, 5]
    assert found[0].similarity - found[-1].similarity > 0.05


def test_a_scorecards_precedents_are_nearer_in_score_than_other_rows(scorecard):
    model, X, y, X_new, _ = scorecard
    found = decide(model, X_new[:1], casebook=Casebook.of(model, X, y)).precedents
    similarities = [precedent.similarity for precedent in found]
    assert similarities == sorted(set(similarities), reverse=True) and similarities[0] < 1
    scores = pd.Series(model.latent_mean(model.read_cells(X))[:, 0], X.index)
    gaps = (scores - model.latent_mean(model.read_cells(X_new[:1]))[0, 0]).abs()
    assert gaps[[precedent.row for precedent in found]].mean() < gaps.mean() / 2


def test_a_training_row_is_not_its_own_precedent(binary):
    model, X, y = binary[:3]
    decision = decide(model, X.loc[[7]], casebook=Casebook.of(model, X, y))
    assert decision.seen
    assert len(decision.precedents) == 5
    assert 7 not in [precedent.row for precedent in decision.precedents]


def test_a_form_gives_back_the_row_it_started_from(binary):
    model = binary.model
    for row in (typical_row(model), binary.X[binary.X["purpose"].isna()][:1]):
        typed = with_entries(row, entries_of(model, row))
        assert np.array_equal(model.read_cells(typed), model.read_cells(row), equal_nan=True)


def test_telling_rows_show_what_they_say(binary):
    model, X = binary.model.with_referrals(0.1, binary.X), binary.X_new
    picks = telling_rows(model, model.read_cells(X))
    verdicts = {what: decide(model, X.iloc[[at]]).verdict for what, at in picks.items()}
    assert verdicts == {'A clear "bad"': "bad", 'A clear "good"': "good", "A referral": REFER}


def test_more_than_one_row_is_refused(binary):
    with pytest.raises(ntk_core.InputError, match="there are 2"):
        decide(binary.model, binary.X[:2])


def test_numbers_are_never_rounded_to_a_certainty_or_to_nothing():
    assert [percent_text(p) for p in (1e-9, 0.1234, 0.9999)] == [
        "under 0.1%",
        "12.3%",
        "over 99.9%",
    ]
    assert amount_text(206_855.81, 50_000) == "206,856"
    assert amount_text(0.000123456, 0.00002) == "0.0001235"
    assert amount_text(-0.001, 5) == "0.00"
