import numpy as np
import pytest

from ntk_core.decisions.sensitive import sensitive_trait, sensitive_use, used_columns


@pytest.mark.parametrize(
    "name",
    [
        "Sex",
        "personal_status_sex",
        "ApplicantAge",
        "age2",
        "foreign_worker",
        "SeniorCitizen",
        "native-country",
        "DateOfBirth",
        "marital.status",
        "RACE",
        "driver_age",
        "DrivAge",
        "car_owner_age",
        "age_of_policy_holder",
    ],
)
def test_names_that_look_sensitive(name):
    assert sensitive_trait(name)


@pytest.mark.parametrize(
    "name",
    [
        "mortgage",
        "average",
        "wage",
        "page_views",
        "Essex",
        "trace",
        "housing_median_age",
        "VehicleAge",
        "veh_age",
        "VehAge",
        "bldg_age",
        "acct_age",
        "customer_account_age",
        "country",
        "foreign_currency",
    ],
)
def test_names_that_do_not(name):
    assert sensitive_trait(name) is None


def test_a_column_counts_as_used_exactly_when_shuffling_it_moves_a_prediction(binary):
    model, X = binary.model, binary.X
    before = model.predict_proba(X)
    moving = [
        name
        for name in X
        if not np.array_equal(model.predict_proba(X.assign(**{name: X[name].array[::-1]})), before)
    ]
    assert used_columns(model) == moving
    assert '"age"' in sensitive_use(model).warning


def test_a_model_with_no_trees_gets_no_warning(treeless):
    use = sensitive_use(treeless.model)
    assert (use.warning, set(use.unused)) == ("", {"age", "sex"})
