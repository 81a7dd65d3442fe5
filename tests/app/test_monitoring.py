from tests.app.test_shell import add_run, show


def test_the_page_starts_on_the_held_out_rows_and_keeps_an_upload(store, binary, loans):
    app = show("monitoring", run=add_run(store, binary, loans).id)
    assert "In 200 rows, no column differs" in app.success[0].value
    later = binary.X_new.assign(age=binary.X_new["age"] + 20).to_csv(index=False).encode()
    app.file_uploader[0].upload("june.csv", later).run()
    assert 'drifted: "age"' in app.warning[0].value
    app.switch_page("../pages/train.py").run()
    app.switch_page("../pages/monitoring.py").run()
    assert 'drifted: "age"' in app.warning[0].value
