import numpy as np
import pandas as pd
import pytest

from ntk_core.features.columns import UNSEEN
from ntk_core.features.learning import learn_encoder, with_ramps


def features(training, later=None):
    encoder = learn_encoder(pd.DataFrame({"a": training}))
    return encoder.expand(encoder.read(pd.DataFrame({"a": training if later is None else later})))


def test_numbers_become_z_scores_that_are_flat_past_the_training_range():
    assert features([1, 3], [0, 1, 2, 3, 99])[:, 0].tolist() == pytest.approx([-1, -1, 0, 1, 1])


def test_a_gap_reads_as_the_median_and_is_marked():
    np.testing.assert_allclose(
        features([1, 2, 3, np.nan], [2, np.inf]), [[0, -0.25], [0, 0.75]], atol=1e-12
    )


def test_levels_are_centred_and_an_unseen_one_is_the_average():
    found = features(["a", "a", "a", "b"], [" A", "b", "new", None])
    np.testing.assert_allclose(found, [[0.25, -0.25], [-0.75, 0.75], [0, 0], [0, 0]])


def test_rare_levels_get_no_weight_but_stay_known():
    frame = pd.DataFrame({"a": ["x"] * 300 + ["y"] * 300 + ["rare"] * 2})
    encoder = learn_encoder(frame)
    assert encoder.width == 2
    assert encoder.read(pd.DataFrame({"a": ["rare", "new"]}))[:, 0].tolist() == [2, UNSEEN]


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
