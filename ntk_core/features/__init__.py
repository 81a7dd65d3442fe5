"""A typed table as numbers, and back to names and units."""
