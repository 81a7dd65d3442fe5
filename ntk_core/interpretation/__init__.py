"""Holds a released import path. The code is in `ntk_core.trees`."""
