"""Verdicts: one row, what-ifs and batch prediction."""
