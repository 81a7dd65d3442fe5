from tests.app.test_shell import add_run, show


def test_the_page_asks_for_a_table_and_keeps_it(store, binary, loans):
    app = show("monitoring", run=add_run(store, binary, loans).id)
    assert "Upload rows from after training" in app.info[0].value and not app.success
    later = binary.X_new.assign(age=binary.X_new["age"] + 20).to_csv(index=False).encode()
    app.file_uploader[0].upload("june.csv", later).run()
    assert 'drifted: "age"' in app.warning[0].value
    app.switch_page("../pages/train.py").run()
    app.switch_page("../pages/monitoring.py").run()
    assert 'drifted: "age"' in app.warning[0].value
