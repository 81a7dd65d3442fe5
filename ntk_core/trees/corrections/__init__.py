"""Changes that a person makes to a trained model, without retraining."""
