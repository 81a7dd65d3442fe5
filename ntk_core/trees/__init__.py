"""Figure 2's numbers, the rules and merges."""
