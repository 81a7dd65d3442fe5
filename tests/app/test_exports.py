"""The downloads on the Simplify page."""

import ntk_core
from tests.app.test_shell import add_run, press, show, words


def downloads(app):
    return [button.label for button in app.button if " as " in button.label]


def test_a_scaled_card_is_offered_in_every_form_with_what_each_leaves_out(store, binary, loans):
    model = ntk_core.NeuralTreeClassifier("scorecard", scaling=ntk_core.Scaling())
    model = model.fit(binary.X.assign(opened=binary.X["opened"].min()), binary.y)
    card = binary._replace(model=model.with_adverse_class("bad"))
    app = show("simplify", run=add_run(store, card, loans).id)
    forms = ["Model as SQL", "Model as Python", "Model as PMML", "Card as a table"]
    assert downloads(app) == [*forms, "Rules as text"]
    assert "Left out: the verdict" in words(app)
    for label in forms:
        assert not (press(app, label).exception or app.error)


def test_a_model_with_trees_has_its_rules_as_the_only_table(store, binary_trees, loans):
    run = add_run(store, binary_trees, loans.assign(loss=[*binary_trees.y, *binary_trees.y_new]))
    app = show("simplify", run=run.id)
    assert downloads(app) == ["Model as SQL", "Model as Python", "Rules as text", "Rules as CSV"]
    assert "Left out" not in words(app)
