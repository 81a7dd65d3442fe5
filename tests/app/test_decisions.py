"""The Decisions page for every kind of model, through Streamlit's test harness."""

from datetime import date
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import ntk_core
from app.markup import literal
from ntk_core.decisions.what_if import typical_row
from ntk_core.wording import percent_text
from tests.app.test_shell import add_run, metrics, press, show


@pytest.fixture
def open_page(store, loans, request):
    def open_(name, **link):
        fitted = request.getfixturevalue(name)
        return show("decisions", run=add_run(store, fitted, loans).id, **link), fitted

    return open_


def field(widgets, name):
    return next(widget for widget in widgets if literal(name) in widget.label)


def switch(app, view):
    app.session_state["decision-view"] = view
    assert not app.run().exception


@pytest.mark.parametrize("name", ["multiclass", "regression", "networks", "treeless"])
def test_every_view_opens_even_from_a_stale_link(open_page, name):
    app, _ = open_page(name, row="99999", tree="99")
    assert app.subheader[0].value.startswith("Row ")
    assert "What happened" in metrics(app)
    switch(app, "The whole model")
    assert len(app.get("plotly_chart")) == (0 if name == "treeless" else 3)
    switch(app, "Score a file")
    assert not app.error


def test_a_typed_row_gets_the_models_answer_and_its_warnings(open_page):
    app, fitted = open_page("binary")
    app.radio[0].set_value("Type one in").run()
    typed = {"age": 130.0, "income": np.nan, "amount": 9000.0}
    for name, value in typed.items():
        field(app.number_input, name).set_value(None if np.isnan(value) else value).run()
    field(app.date_input, "opened").set_value(date(2022, 9, 1)).run()
    field(app.selectbox, "purpose").set_value("café").run()
    row = typical_row(fitted.model).assign(**typed, opened="2022-09-01", purpose="café")
    assert percent_text(fitted.model.predict_proba(row)[0, 0]) in metrics(app).values()
    assert ["age is 130" in warning.value for warning in app.warning] == [True]


def test_a_regression_can_aim_for_a_value_and_undo(open_page):
    app, fitted = open_page("regression", row="600")
    before, goal = metrics(app)["Predicted loss"], fitted.y.median()
    side = goal - fitted.model.predict(fitted.X_new[:1])[0]
    field(app.number_input, "Aim for").set_value(goal).run()
    press(app, "Try it")
    assert (float(metrics(app)["Predicted loss"].replace(",", "")) - goal) * side > -abs(side) / 2
    assert metrics(app)["Predicted loss"] != before
    assert metrics(press(app, "Undo my changes"))["Predicted loss"] == before


def test_the_second_half_of_a_double_click_on_try_it_finds_no_button(open_page):
    app, _ = open_page("binary", row="600")
    before = {button.key for button in app.button if button.label == "Try it"}
    after = {button.key for button in press(app, "Try it").button if button.label == "Try it"}
    assert after
    assert after.isdisjoint(before)


def test_an_ambiguous_upload_is_asked_about_and_then_scored(open_page):
    app, fitted = open_page("binary")
    switch(app, "Score a file")
    data = fitted.X_new[:4].assign(opened="03/04/2022").to_csv(index=False).encode()
    app.file_uploader[0].upload("june.csv", data).run()
    assert not app.success
    press(app, "3 April 2022 (day first)")
    switch(app, "The whole model")
    switch(app, "Score a file")
    assert [*app.success, *app.warning][0].value.startswith("Scored 4 rows")
    assert app.dataframe[0].value["loan_id"].tolist() == fitted.X_new["loan_id"][:4].tolist()


def test_the_row_that_the_page_opens_on_is_not_the_authors_choice(open_page):
    app, _ = open_page("binary")
    app.switch_page("../pages/report.py").run()
    assert not [box for box in app.checkbox if box.label.startswith("Add Row")]


def test_a_row_is_found_by_its_id_and_shows_it(open_page):
    app, _ = open_page("binary")
    field(app.text_input, "loan_id").set_value(" l0042").run()
    assert app.subheader[0].value.startswith("Row 43")
    assert literal("loan_id L0042") in [caption.value for caption in app.caption]
    field(app.text_input, "loan_id").set_value("L9999").run()
    assert "No row has" in app.warning[0].value


def test_a_what_if_outlasts_a_reload(open_page):
    app, _ = open_page("binary", row="600")
    field(app.number_input, "amount").set_value(29_000.0).run()
    field(app.date_input, "opened").set_value(date(2022, 9, 1)).run()
    again = show("decisions", run=app.session_state["selection"].run, row="600")
    assert "with changes" in again.subheader[0].value
    assert metrics(again) == metrics(app)
    assert field(again.date_input, "opened").value == date(2022, 9, 1)


def test_naming_the_adverse_class_gives_its_rows_reasons(open_page, binary):
    declined = binary.X_new.index[binary.model.predict(binary.X_new) == "bad"][0]
    app, _ = open_page("binary", row=str(declined))
    switch(app, "Adverse reasons")
    field(app.selectbox, "Adverse class").set_value("bad").run()
    assert not press(app, "Save the codes with the model").error
    switch(app, "One row")
    assert any("Reasons to give" in part.value and "R0" in part.value for part in app.markdown)


def test_a_code_that_was_picked_survives_a_reload(store):
    table = pd.DataFrame({"ratio": [1, 2, 3, float("inf")] * 20, "late": [0, 0, 0, 1] * 20})
    model = ntk_core.NeuralTreeClassifier().fit(table[["ratio"]][:60], table["late"][:60])
    run = add_run(store, SimpleNamespace(model=model, y=table["late"]), table)
    field(show("decisions", run=run.id, row="0").selectbox, "ratio").set_value("infinity").run()
    assert field(show("decisions", run=run.id, row="0").selectbox, "ratio").value == "infinity"
