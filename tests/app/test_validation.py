"""Score bands, later rows and the incumbent: from their pages to the PDF."""

import pypdfium2 as pdfium

from app import state
from ntk_core.runs import exchange
from ntk_core.tables.reading import read_table
from tests.app.test_shell import press, show, words
from tests.evaluation.lender import lender


def add_lender(store):
    case = lender()
    table = read_table(case.table.to_csv(index=False).encode())
    return exchange.open_model(store, "m.ntk", case.model, "loans.csv", table, "outcome")


def open_view(app, view):
    app.session_state[state.PERFORMANCE_VIEW] = view
    app.switch_page("../pages/performance.py").run()
    assert not app.exception
    return app


def test_the_upload_and_the_incumbent_reach_the_page_and_the_pdf(store):
    case, run = lender(), add_lender(store)
    app = open_view(show("monitoring", run=run.id), "Incumbent")
    assert "home" not in app.selectbox(key=f"kept-{run.id}-incumbent").options
    app.selectbox(key=f"kept-{run.id}-incumbent").select("bureau").run()
    app.number_input[0].set_value(680).run()
    swaps = case.report().incumbent("bureau", cutoff=680).swaps
    assert app.dataframe[1].value.equals(swaps.frame())

    app = show("monitoring", run=run.id)  # A new session: the incumbent was kept with the run.
    app.file_uploader[0].upload("june.csv", case.later.to_csv(index=False).encode()).run()
    open_view(app, "Score bands")
    assert app.dataframe[0].value.equals(case.report().side_by_side(case.later).frame())
    assert app.dataframe[1].value.equals(case.report().score_bands.frame())

    press(app.switch_page("../pages/report.py").run(), "Make the report")
    pages = pdfium.PdfDocument(app.session_state[f"kept-{run.id}-pdf"].pdf.content)
    text = " ".join(" ".join(page.get_textpage().get_text_bounded().split()) for page in pages)
    assert '"june.csv"' in text and swaps.sentence in text


def test_an_upload_of_training_rows_is_left_out_with_a_warning(store):
    app = show("monitoring", run=add_lender(store).id)
    app.file_uploader[0].upload("old.csv", lender().table[:900].to_csv(index=False).encode()).run()
    open_view(app, "Score bands")
    assert "trained on every row" in app.warning[0].value
    assert "Later rows" not in app.dataframe[0].value


def test_a_scorecards_row_leads_with_its_sum(store):
    case = lender()
    row = case.held.index[case.model.predict(case.held) == "default"][0]
    app = show("decisions", run=add_lender(store).id, row=str(row))
    table = app.tabs[0].dataframe[0].value.set_index("Term")
    assert int(table.loc["Score (the sum)", "Points"]) == case.model.predict_points(
        case.held.loc[[row]]
    )
    assert "Reasons to give" in words(app) and not app.tabs[0].get("plotly_chart")
