"""What the Data page shows as chosen is what a run is trained with."""

import pandas as pd

from ntk_core.tables.options import ReadOptions
from tests.app.test_shell import add_run, press, show
from tests.tables.samples import workbook

ROWS = [f"{-9 if i % 4 == 0 else i},{i % 7},{i % 20}" for i in range(80)]
TABLE = "\n".join(["months,branch,score", *ROWS]).encode()


def box(app, label):
    return next(widget for widget in app.selectbox if widget.label == label)


def text(app):
    return " ".join(element.value for element in (*app.markdown, *app.caption, *app.subheader))


def test_likely_codes_can_be_rejected_and_declared_again(store):
    store.new_draft("loans.csv", TABLE)
    app = show("data")
    assert "Codes or real values?" in text(app)
    assert "Codes or real values?" not in text(press(app, "Real values"))
    assert store.draft().table.columns[0].codes == ()
    store.draft().update(options=ReadOptions())
    press(app.run(), "Codes")
    assert store.draft().options.special_values == {"months": ["-9"]}


def test_column_choices_outlast_a_change_of_layout(store):
    store.new_draft("loans.csv", TABLE).update(options=ReadOptions(kinds={"branch": "level"}))
    app = show("data")
    box(app, "Column names").set_value(3).run()
    assert "do not apply" in text(app)
    box(app, "Column names").set_value(2).run()
    assert store.draft().table.columns[1].kind == "level"


def test_a_target_read_as_categories_is_trained_as_classes(store):
    store.new_draft("loans.csv", TABLE).update(target="score", task="regression")
    box(show("data"), "Read it as").set_value("level").run()
    assert store.train(store.draft()).task == "classification"


def test_a_question_about_one_sheet_leaves_the_others_on_offer(store):
    doubtful = [["day", "n"], *[["01/02/2022", 1]] * 30]
    store.new_draft("book.xlsx", workbook(summary=doubtful, loans=[["a", "b"], [1, 2], [3, 4]]))
    app = show("data")
    assert box(app, "Sheet").value == "summary"
    box(app, "Sheet").set_value("loans").run()
    assert list(store.draft().table.frame) == ["a", "b"]


def test_the_selected_runs_table_can_be_shown_and_started_from(store, binary, loans):
    run = add_run(store, binary, loans)
    store.new_draft("other.csv", TABLE)
    app = show("data", run=run.id)
    assert "other" in app.subheader[0].value
    app.segmented_control[0].set_value("run").run()
    press(app, "Start again from this table")
    draft = store.draft()
    assert (draft.recipe.target, draft.recipe.without) == (run.target, run.record.recipe.without)
    pd.testing.assert_frame_equal(draft.table.frame, run.table.frame)


def test_undoing_the_reading_keeps_the_other_choices_and_can_be_taken_back(store):
    chosen = ReadOptions(separator=",", kinds={"branch": "level"})
    store.new_draft("loans.csv", TABLE).update(options=chosen)
    app = press(show("data"), "Undo these changes")
    assert store.draft().options == ReadOptions(kinds={"branch": "level"})
    press(app, "Bring them back")
    assert store.draft().options == chosen


def test_a_code_in_the_target_can_be_overruled(store):
    store.new_draft("loans.csv", TABLE + b"\n3,1,9999").update(target="score")
    app = show("data")
    assert "9999 in 1 row" in app.warning[0].value
    assert not [w for w in press(app, "Train on them").warning if "9999" in w.value]
    assert store.train(store.draft()).recipe.estimator().special_values == {"score": []}


def test_a_column_stays_protected_while_it_is_the_target_and_is_called_so(store):
    store.new_draft("loans.csv", TABLE).update_settings(protected=["branch"])
    app = show("data")
    box(app, "Column to predict").select("branch").run()
    box(app, "Column to predict").select("score").run()
    assert store.draft().recipe.settings["protected"] == ["branch"]
    assert app.dataframe[0].value.set_index("Column")["Role"]["branch"] == "Protected"
