"""The PyTorch trainers of the `accurate` and `paper` presets, whose nodes read many columns."""
