"""A scaled scorecard as a PMML 4.4 Scorecard."""
