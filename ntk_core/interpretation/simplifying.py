"""The first release's path to `size_curve`."""

from ntk_core.trees.simplifying import size_curve

__all__ = ["size_curve"]
