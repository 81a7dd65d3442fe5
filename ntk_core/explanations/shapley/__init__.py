"""Interventional Shapley values, from the forest's structure."""
