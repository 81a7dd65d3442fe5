import json

import pypdfium2

import ntk_core
from ntk_core.cli.main import main


def test_monitor_prints_json_and_writes_a_short_pdf(binary, tmp_path, capsys):
    model, data, out = (str(tmp_path / name) for name in ("m.ntk", "june.csv", "june.pdf"))
    ntk_core.save(binary.model, model)
    later = binary.X_new.assign(amount=binary.X_new["amount"] * 2, result=binary.y_new)
    later.to_csv(data, index=False)
    assert main(["monitor", model, data, "--target", "result", "--json", "--out", out]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["drifted"], found["scored_rows"]) == (["amount"], 200)
    pages = [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(out)]
    assert len(pages) <= 4
    assert "1 of 6 columns drifted" in pages[0]

    assert main(["monitor", model, data]) == 0
    printed = capsys.readouterr()
    assert "values rose" in printed.out
    assert 'No outcome of "outcome" was found' in printed.out
    assert main(["monitor", model, data, "--out", model]) == 2
