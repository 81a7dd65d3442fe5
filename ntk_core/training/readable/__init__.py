"""The second-order trainer of the `readable` and `scorecard` presets. It needs no PyTorch."""
