"""Scores, the bootstrap and the one splitter."""
