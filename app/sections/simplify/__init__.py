"""The parts of the Simplify page."""
