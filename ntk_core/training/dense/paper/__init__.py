"""The `paper` preset: the published method, as a GPyTorch model."""
