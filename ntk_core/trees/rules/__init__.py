"""Decision nodes as yes-or-no rules in the user's names and units."""
