"""An exposure, from the Data page to every other."""

from ntk_core.runs import worker
from tests.app.test_shell import metrics, press, show, words
from tests.estimators.test_multiplying import policies


def test_it_is_suggested_chosen_and_followed_on_every_page(store):
    X, y, _ = policies(2500, base=0.2)
    table = X.rename(columns={"years": "exposure"}).assign(claims=y)
    store.new_draft("policies.csv", table.to_csv(index=False).encode())
    app = show("data")
    assert '"exposure" looks like an exposure' in words(app)
    assert not press(app, "Use it as the exposure").exception
    assert "The model does not use" not in words(app)
    assert "They add up" not in [x for box in app.selectbox for x in box.options]
    assert show("train").radio(key=f"preset-{store.draft().id}").options == [
        "**Readable**",
        "**Scorecard**",
    ]
    run = store.train(store.draft())
    worker.work(store.home, "training")
    model = store.open(run.id).model
    assert (model.exposure, model.loss_) == ("exposure", "poisson")

    overview = show(run=run.id)
    assert "multiply, under the Poisson loss" in words(overview)
    assert "Deviance explained" in metrics(overview)
    for page in ("train", "trees", "simplify", "performance", "decisions", "monitoring", "tuning"):
        assert not show(page, run=run.id).error
    assert "cannot take an exposure" in words(show("trees", run=run.id))
    decisions = show("decisions", run=run.id)
    decisions.main.number_input[1].set_value(0.0).run()
    assert '"exposure" is 0' in decisions.error[0].value
    assert decisions.main.number_input[1].set_value(0.5).run()
    assert "for its exposure of 0.5" in words(decisions)
