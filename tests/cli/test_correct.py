import numpy as np
import pytest

from ntk_core import correct, load, save
from ntk_core.cli.main import main
from tests.handmade import applicants, build, gate

X = applicants(80)


@pytest.fixture
def ntk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(build(X, [gate(X, 79, age=-2)], [1, -1], depth=1, classes=["no", "yes"]), "m.ntk")
    X.assign(target=np.where(X["age"] < 40, "yes", "no")).to_csv("rows.csv", index=False)
    return lambda flags, model="m.ntk": main(["correct", model, "rows.csv", *flags.split()])


def test_without_a_correction_it_prints_the_rules(ntk, capsys):
    assert ntk("") == 0
    assert "age < " in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "method", "arguments"),
    [
        ("--tree 1 --cut 1 30", "move_cut", (1, 1, 30)),
        ("--tree 1 --leaf 1 -0.5", "set_leaf", (1, 1, -0.5)),
    ],
)
def test_a_correction_is_saved_and_can_be_undone(ntk, flags, method, arguments):
    assert ntk(f"{flags} --reason Policy --out new.ntk") == 0
    expected = getattr(correct(load("m.ntk"), "Policy"), method)(*arguments)
    np.testing.assert_array_equal(load("new.ntk").predict_proba(X), expected.predict_proba(X))
    assert ntk("--undo --out back.ntk", "new.ntk") == 0
    np.testing.assert_array_equal(load("back.ntk").predict_proba(X), load("m.ntk").predict_proba(X))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--drop-column age", "--reason"),
        ("--out new.ntk", "no correction to save"),
        ("--reason Policy --cut 1 30", "--tree"),
        ("--reason Policy --tree 1 --leaf one 3", '"one" is no number'),
        ("--reason Policy --points home rent", "its points"),
        ("--reason Policy --drop-column height", '"height"'),
    ],
)
def test_bad_flags(ntk, flags, message, capsys):
    assert ntk(flags) == 2
    assert message in capsys.readouterr().err
