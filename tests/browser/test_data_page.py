import pytest

MARKUP = "**pay** <b>$x$</b>"


@pytest.fixture
def upload(app, tmp_path):
    def send(header, rows):
        (path := tmp_path / "loans.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
        app.page.goto(app.address("Data"))
        app.settle()
        app.upload(path)

    return send


@pytest.mark.slow
def test_choices_about_an_upload_survive_a_reload_and_reach_train(app, upload):
    rows = [f"L{i};0{i % 9 + 1}/04/2024;{i},5;{i % 3};{'ab'[i > 19]}" for i in range(40)]
    upload(f"ref;day;{MARKUP};band;outcome", rows)
    assert '"01/04/2024" on line 2 could be 1 April 2024 or 4 January 2024' in app.text()
    app.click("1 April 2024")
    assert f'"{MARKUP}" may give "outcome" away' in app.text()
    assert "ref. An id" in app.text()

    app.choose("Look at a column", "day")
    assert "2024-04-01 to 2024-04-09" in app.text()
    app.choose("Look at a column", "band")
    app.choose("Read it as", "Categories")
    assert '"0" (35%)' in app.text()
    app.pick(app.page.get_by_test_id("stMultiSelect").first, MARKUP)

    app.reload()
    assert "outcome is predicted from 2 of them" in app.text()
    assert "may give" not in app.text()
    app.click("Go on to Train")
    assert f'leaving out "{MARKUP}"' in app.text()


def test_a_refused_file_can_be_mended_with_the_options(app, upload):
    upload("title,y", ['"Great film,good', "dull,bad", "fine,good"])
    assert "Line 2 opens a quotation mark" in app.text()
    app.choose("Quotation marks", "none")
    assert "3 rows and 2 columns" in app.text()
