"""The paper's model, one click from any run."""

from ntk_core.runs import worker
from ntk_core.runs.samples import PAPER_SAMPLE
from tests.app.test_shell import add_run, press, show, words

BUTTON = "Train the paper's model on these rows"


def test_it_trains_on_the_same_recipe_and_rows_and_stands_beside_the_run(store, loans):
    table = loans.drop(columns=["grade", "loss"]).to_csv(index=False).encode()
    draft = store.new_draft("loans.csv", table)
    draft.update(target="outcome")
    draft.update_settings(protected=["age"], monotonic_cst={"amount": -1})
    run = store.train(store.draft())
    worker.work(store.home, "training")
    app = show("trees", run=run.id)
    assert "trains without them" in words(app)
    press(app, BUTTON)
    worker.work(store.home, "training")

    run = store.open(run.id)
    other = store.paper_run_of(run)
    assert (other.model.preset, len(other.model.gp_.shape.node_index)) == ("paper", 7)
    assert "age" not in other.model.encoder_.names
    assert other.held_out.X.index.equals(run.held_out.X.index)
    assert store.draft().choices.recipe.settings["preset"] == "readable"
    for page in ("trees", "tuning"):
        app = show(page, run=run.id)
        assert BUTTON not in [button.label for button in app.button]
        assert "The paper's model" in app.dataframe[0].value
    assert "This run was trained as that model" in words(show("trees", run=other.id))


def test_a_card_has_nothing_to_tune(store, binary, loans):
    app = show("tuning", run=add_run(store, binary, loans).id)
    assert "nothing to tune" in words(app)
    assert BUTTON in [button.label for button in app.button]


def test_the_sample_is_the_one_tree_of_figure_2(store):
    store.resume(PAPER_SAMPLE)
    model = store.open(PAPER_SAMPLE.run_id).model
    assert (model.preset, len(model.gp_.shape.node_index)) == ("paper", 7)
    assert model.gp_.used_columns(model.encoder_).sum() == 20
    assert store.draft_from_sample(PAPER_SAMPLE.key).choices.recipe.is_as_in_paper
