import numpy as np
import pytest

from ntk_core import InputError
from ntk_core.decisions.decision import decide
from ntk_core.decisions.recourse import Aim
from ntk_core.decisions.what_if import with_entries
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.explanations.counterfactuals import find_flips
from ntk_core.explanations.plausibility import is_plausible


def as_printed(row, changes):
    """Apply changes from their text, as a reader of the page would."""
    return with_entries(row, {change.column: change.new.replace(",", "") for change in changes})


@pytest.mark.parametrize("name", ["binary", "multiclass", "networks"])
def test_each_flip_flips_as_printed_and_needs_all_its_changes(name, request):
    model, X, _, X_new, _ = request.getfixturevalue(name)
    model = model.with_cutoff(Cutoff(0, 0.3))
    sizes = []
    for _, row in X_new[:6].groupby(level=0):
        decision = decide(model, row)
        for flip in decision.recourse.counterfactuals:
            changed = as_printed(row, flip.changes)
            assert model.predict(changed)[0] == flip.label != decision.label
            assert model.predict_proba(changed)[0, decision.scale.output] == pytest.approx(
                flip.value
            )
            assert not {"age", "sex"} & {change.column for change in flip.changes}
            assert X["amount"].min() <= float(changed["amount"].iloc[0]) <= X["amount"].max()
            for spared in flip.changes:
                fewer = as_printed(row, [change for change in flip.changes if change != spared])
                assert model.predict(fewer)[0] == decision.label
            sizes.append(len(flip.changes))
    assert len(sizes) >= 6
    assert max(sizes) > 1 or name == "networks"


def test_a_number_moves_no_further_than_it_must(regression):
    model, row = regression.model, regression.X_new[:1].assign(amount=3000)
    amounts = np.arange(3000, 29_000, 100)
    curve = model.predict(row.loc[row.index.repeat(len(amounts))].assign(amount=amounts))
    goal = (curve[0] + curve.max()) / 2
    others = set(model.encoder_.names) - {"amount"}
    (flip,) = decide(model, row, fixed=others, aim=Aim(value=goal)).recourse.counterfactuals
    assert float(flip.changes[0].new.replace(",", "")) == amounts[(curve >= goal).argmax()]


def test_the_search_finds_two_changes_that_do_nothing_alone(binary):
    model = binary.model
    row = model.read_cells(binary.X[:1].assign(age=25, amount=2000))[0]
    age, amount = map(model.encoder_.names.index, ("age", "amount"))

    def goal(cells):
        reached = (cells[:, age] >= 41) & (cells[:, amount] >= 12_345)
        return reached, reached.astype(float)

    (flip,) = find_flips(model, row, goal, range(len(row)), 3)
    assert (flip[age], flip[amount]) == (41, 12_400)
    assert np.array_equal(
        np.delete(flip, [age, amount]), np.delete(row, [age, amount]), equal_nan=True
    )


def test_an_aim_names_the_class_and_can_rule_out_a_referral(multiclass):
    model, X = multiclass.model, multiclass.X_new
    row = X[model.predict(X) == "B"][:1]
    flips = decide(model, row, fixed=(), aim=Aim("C", firm=True)).recourse.counterfactuals
    assert {decide(model, as_printed(row, flip.changes)).verdict for flip in flips} == {"C"}


def test_with_every_column_fixed_there_is_no_flip_and_a_note_says_so(binary):
    recourse = decide(binary.model, binary.X[:1], fixed=binary.X.columns).recourse
    assert recourse.counterfactuals == ()
    assert recourse.note.startswith("No realistic change")


@pytest.mark.parametrize(
    ("asked", "words"),
    [({"fixed": ["Age"]}, 'no column "Age"'), ({"aim": Aim("ugly")}, "no class")],
)
def test_unknown_names_are_refused(binary, asked, words):
    with pytest.raises(InputError, match=words):
        decide(binary.model, binary.X[:1], **asked)


def test_a_pair_of_values_that_training_never_shows_is_implausible(binary):
    model = binary.model
    X = binary.X[(binary.X["purpose"] != "education") | (binary.X["age"] < 40)]
    row = X[:1].assign(age=65, purpose="car")
    old, rows, columns = model.read_cells(row)[0], model.read_cells(X), model.encoder_.columns
    for purpose, plausible in (("education", False), ("repairs", True)):
        new = model.read_cells(row.assign(purpose=purpose))[0]
        assert is_plausible(columns, rows, old, new) == plausible


def test_a_suggested_change_goes_past_the_band_of_referrals(binary):
    model = binary.model.with_referrals(0.3, binary.X)
    row = binary.X.iloc[[np.abs(model.predict_proba(binary.X)[:, 0] - 0.8).argmin()]]
    flips = decide(model, row, fixed=()).recourse.counterfactuals
    assert {(flip.label, flip.referred) for flip in flips} == {("good", False)}
