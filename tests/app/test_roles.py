"""Protected columns and the split, from the Data page to a run."""

from tests.app.test_shell import press, show


def test_the_suggested_split_and_protection_reach_the_run_and_its_retrains(store, loans):
    store.new_draft("loans.csv", loans.to_csv(index=False).encode()).update(target="outcome")
    app = press(show("data"), "Split by time")
    next(box for box in app.multiselect if box.label == "Protected columns").select("sex").run()
    run = store.train(store.draft())
    assert run.training.X["opened"].max() < run.held_out.X["opened"].min()
    again = store.retrain(run, run.recipe.dropping(["sex", "age"]).with_settings(preset="paper"))
    assert again.recipe.settings == run.recipe.settings | {"preset": "paper"}
    assert (again.recipe.settings["protected"], again.recipe.left_out) == (["sex"], ["age"])
