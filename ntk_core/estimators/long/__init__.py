"""Fit a card to rows that are never all in one memory."""
