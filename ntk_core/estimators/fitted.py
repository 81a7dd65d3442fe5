"""A fitted model of either kind, as every public function takes one."""

from sklearn.utils.validation import check_is_fitted

from ntk_core.errors import InputError
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.regressor import NeuralTreeRegressor

Model = NeuralTreeClassifier | NeuralTreeRegressor


def require_model(model: object) -> None:
    """Refuse anything but one of our fitted estimators.

    A Pipeline is refused too: its rules would speak of columns that the caller never sees.
    """
    if not isinstance(model, Model):
        raise InputError(
            f"This needs a fitted NeuralTreeClassifier or NeuralTreeRegressor, and got a "
            f"{type(model).__name__}. From a Pipeline, pass its last step and the rows that "
            "step sees."
        )
    check_is_fitted(model)


def require_classifier(model: Model, what: str) -> NeuralTreeClassifier:
    """Refuse a regressor, to which ``what`` does not apply."""
    if not isinstance(model, NeuralTreeClassifier):
        raise InputError(f"This model predicts a number, so {what} does not apply. Leave it out.")
    return model
