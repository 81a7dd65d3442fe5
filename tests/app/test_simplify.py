"""The Simplify page, and every other page after a correction."""

from dataclasses import replace

import pytest

import ntk_core
from tests.app.test_shell import add_run, metrics, press, show, words


def choose(app, kind):
    (control,) = (own for own in app.get("button_group") if own.label == "What to correct")
    app.session_state[control.key] = kind
    app.run()
    assert not app.exception
    return app


def test_a_correction_is_previewed_needs_a_reason_and_reaches_every_page(store, binary, loans):
    run = add_run(store, binary, loans)
    run.keep("fixed", ["age", "sex"])
    run.keep("what-if", {"row": 600, "changes": {"age": 20}})
    app = choose(show("simplify", run=run.id), "Drop a column")
    next(box for box in app.selectbox if "stop reading" in box.label).select("age").run()
    expected = ntk_core.correct(run.model, "Why").drop_column("age")
    assert ntk_core.measure_impact(run.model, expected, run.split.X, run.split.y).sentence in words(
        app
    )
    assert "needs a reason" in words(press(app, "Apply this correction"))
    assert not store.open(run.id).model.history_

    next(box for box in app.text_input if "Why?" in box.label).input("Age is *protected*")
    assert not press(app, "Apply this correction").exception
    assert store.open(run.id).model.history_[0].reason == "Age is *protected*"
    assert "not fitted again" in words(app)
    auc = ntk_core.ModelReport.of_split(expected, run.split).scores["auc"].text
    assert metrics(app)["AUC"] == metrics(show(run=run.id))["AUC"] == auc
    for page in ("trees", "decisions", "performance"):
        show(page, run=run.id, row=600)
    press(app, "Undo the last step")
    assert not store.open(run.id).model.history_


@pytest.mark.parametrize("fitted", ["multiclass", "networks"])
def test_every_offered_form_opens_without_proposing_a_change(store, loans, fitted, request):
    app = show("simplify", run=add_run(store, request.getfixturevalue(fitted), loans).id)
    for kind in app.button_group[0].options:
        assert "If you apply it" not in words(choose(app, kind))
        assert not app.error


def test_a_scorecard_offers_its_terms_and_never_claims_one_prediction(store, binary, loans):
    card = binary._replace(model=ntk_core.NeuralTreeClassifier("scorecard").fit(binary.X, binary.y))
    app = show("simplify", run=add_run(store, card, loans).id)
    assert metrics(app)["Terms"] == str(len(card.model.gp_.terms))
    assert "Terms that could go" in words(app)
    assert "one prediction" not in words(app)
    for title in choose(app, "Change points").main.selectbox[0].options:
        app.main.selectbox[0].select(title).run()
        assert not (app.exception or app.error or "If you apply it" in words(app))


def test_all_free_merges_state_their_joint_effect_before_and_after(store, binary, loans):
    gp = binary.model.gp_
    flat = tuple(replace(term, points=term.points / 1000) for term in gp.terms)
    model = binary.model.with_gp(replace(gp, terms=flat))
    page = show("simplify", run=add_run(store, binary._replace(model=model), loans).id)
    assert "free merges" not in words(page), "They would turn terms into a longer tree."
    model = ntk_core.correct(model, "It is a tree now").set_leaf(1, 1, 0.001)
    run = add_run(store, binary._replace(model=model), loans)
    app, count = show("simplify", run=run.id), len(gp.drawn.shape.node_index)
    promised = words(app)
    assert not press(app, f"Apply all {count} free merges").exception
    merged = store.open(run.id).model
    effect = ntk_core.measure_impact(run.model, merged, run.split.X, run.split.y).sentence
    assert effect in promised
    assert effect in app.table[0].value["Effect"].iloc[-1]
    assert "one prediction" not in words(app)


def test_a_refit_is_offered_after_a_correction_and_renews_the_intervals(store, binary, loans):
    run = add_run(store, binary, loans)
    assert "Refit the rest" not in words(show("simplify", run=run.id))
    run.apply_correction(ntk_core.correct(run.model, "Why").drop_column("age").history_[-1])
    app = choose(show("simplify", run=run.id), "Refit the rest")
    assert "not fitted again" in words(app)
    next(box for box in app.text_input if "Why?" in box.label).input("After the drop")
    assert "not fitted again" not in words(press(app, "Apply this correction"))
    expected = ntk_core.correct(run.model, "Why").refit(binary.X, binary.y)
    found = store.open(run.id).model
    assert (found.predict_interval(binary.X_new) == expected.predict_interval(binary.X_new)).all()
