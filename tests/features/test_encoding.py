import numpy as np
import pandas as pd
import pytest

from ntk_core.features.columns import UNSEEN
from ntk_core.features.learning import decide_columns, learn_encoder, with_ramps
from tests.tables.samples import read_column


def features(training, later=None):
    encoder = learn_encoder(pd.DataFrame({"a": training}))
    return encoder.expand(encoder.read(pd.DataFrame({"a": training if later is None else later})))


def test_numbers_become_z_scores_that_are_flat_past_the_training_range():
    assert features([1, 3], [0, 1, 2, 3, 99])[:, 0].tolist() == pytest.approx([-1, -1, 0, 1, 1])


def test_a_gap_reads_as_the_median_and_is_marked():
    np.testing.assert_allclose(
        features([1, 2, 3, np.nan], [2, np.nan]), [[0, -0.25], [0, 0.75]], atol=1e-12
    )


def test_levels_are_centred_and_an_unseen_one_is_the_average():
    found = features(["a", "a", "a", "b"] * 5, [" A", "b", "new", None])
    np.testing.assert_allclose(found, [[0.25, -0.25], [-0.75, 0.75], [0, 0], [0, 0]])


def test_a_rare_level_is_forgotten():
    frame = pd.DataFrame({"a": ["x"] * 300 + ["y"] * 300 + ["rare"] * 2})
    encoder = learn_encoder(frame)
    assert encoder.width == 2
    assert encoder.read(pd.DataFrame({"a": ["rare", "new"]}))[:, 0].tolist() == [UNSEEN, UNSEEN]


@pytest.mark.parametrize("scale", [1e-200, 1.0, 1e200])
def test_an_outlier_does_not_flatten_the_other_rows(scale):
    found = features(np.append(np.linspace(0, 1, 200), 1e9) * scale)[:, 0]
    assert (np.diff(found) > 0).all()
    assert np.ptp(found[:-1]) > 1


def test_cells_write_back_as_the_table(loans):
    frame = loans[["age", "income", "purpose", "opened"]]
    encoder = learn_encoder(frame)
    pd.testing.assert_frame_equal(encoder.write(encoder.read(frame)), frame, check_dtype=False)


def test_every_feature_is_straight_between_the_knots(loans):
    frame = loans[["income"]]
    encoder = learn_encoder(frame)
    (column,) = with_ramps(encoder, encoder.read(frame), 8).columns
    at_knots, between = column.expand(column.knots), (column.knots[1:] + column.knots[:-1]) / 2
    assert len(column.curves) == 9
    np.testing.assert_allclose(
        column.expand(between), (at_knots[1:] + at_knots[:-1]) / 2, atol=1e-9
    )


def test_each_code_and_infinity_has_its_own_mark_and_the_amounts_keep_their_detail():
    training = [1, 2, 3, 9999999, np.inf, -np.inf, np.nan, np.nan]
    found = features(training, [1, 3, -np.inf, 9999999, np.inf, np.nan])
    np.testing.assert_allclose(found[:, 0], np.array([-1, 1, 0, 0, 0, 0]) * 1.5**0.5, atol=1e-12)
    np.testing.assert_allclose(found[:, 1:] + np.array([1, 1, 1, 2]) / 8, np.eye(6)[:, 2:])


def test_a_declared_code_that_training_never_saw_counts_as_a_gap():
    frame = pd.DataFrame({"a": [1, 2, 3, np.nan]})
    (column,) = learn_encoder(frame, decide_columns(frame, {"a": [-9]})).columns
    code, gap, infinity, top = column.expand(np.array([-9, np.nan, np.inf, 3])).tolist()
    assert code == gap != infinity == top


@pytest.mark.parametrize("kind", ["level", "text"])
@pytest.mark.parametrize("cells", [range(40), [f"2024-01-{day}" for day in range(10, 30)]])
def test_a_declared_kind_reaches_the_encoder(kind, cells):
    frame = read_column([*cells] * 3, kinds={"x": kind}).frame
    assert learn_encoder(frame.sample(frac=0.5, random_state=0)[["x"]]).kinds == {"x": "level"}


def test_some_rows_are_the_kind_that_the_whole_column_was():
    frame = read_column([1, 2, 3, 1, "4 or more"]).frame[["x"]]
    assert learn_encoder(frame[:4]).kinds == {"x": "level"}
    assert learn_encoder(frame[:4].astype(int)).kinds == {"x": "number"}


def test_an_ordered_categorical_keeps_its_order():
    sizes = pd.Categorical(["L", "L", "S", "M"], ["XS", "S", "M", "L"], ordered=True)
    assert learn_encoder(pd.DataFrame({"a": sizes})).columns[0].order == ("XS", "S", "M", "L")


@pytest.mark.parametrize(
    ("training", "later", "cell"),
    [
        ([0.05, 0.3], "12%", 0.12),
        (["5%", "30%"], "12%", 12),
        (["1 days 01:00:00", "0 days 02:00:00"], "2 days", 48),
    ],
)
def test_a_frame_in_another_unit_is_converted(training, later, cell):
    encoder = learn_encoder(read_column(training).frame[["x"]])
    assert encoder.read(read_column([later], kinds={"x": "number"}).frame) == pytest.approx(cell)
