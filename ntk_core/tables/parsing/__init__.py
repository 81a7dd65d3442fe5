"""DistinctText to values: numbers, dates, levels and gaps as people spell them."""
