"""Every tuned constant of `readable` and `scorecard`. Solvers keep their own tolerances.

docs/method.md says what each stage gains.
"""

# The additive GP

MOST_BINS = 4096
"""All rows of a column are counted in about so many bins, or value by value if those are fewer."""
KNOT_BUDGET = 260
"""Knots for all amounts together. One column gets 3 to `MOST_KNOTS`, more with more rows."""
MOST_KNOTS = 24
MOST_SHAPES = 1100
"""Wider tables keep only the columns that say most on their own."""
LEAST_LEVEL_ROWS = 4
LEAST_END_ROWS = 3
"""With classes, a line ends where so many rows are left, and is level from there."""
MOST_LEVELS = 500
WIDEST_SHAPE = 3.0
"""A rare amount's prior is at most so many times as wide as a level's; less with few knots."""
HYPERPRIOR_COUNT = 3.0
"""The pull of the prior scales towards a common one, in well-determined coefficients."""
STEP_STATISTIC = 12.0
"""The χ² at which a step between two knots gets knots of its own."""
CATEGORY_CHANCE = 1e-3
"""The p-value at which a date's part is added, or whole numbers are read as categories."""
SIGNAL_NATS = 3.0
"""The log Bayes factor that counts as a signal, in the terms or in a pair."""
LEAST_DESIGN_EFFECT = 1.6
"""Smaller ones come by chance, as equal rows do among a few coarse columns."""
CONTRADICTION_NATS = 3.0

# What a printed number costs

LEAST_PRICE = 0.03
RELATIVE_PRICE = 4e-5
"""A number must gain `LEAST_PRICE` nats, and this share of the loss of knowing nothing."""
EARLY_PRICE = 0.15
"""The share of that price which terms pay before the trees are grown."""
SCORECARD_NUMBERS = 130
MOST_GROUPS = 16
CURVATURE_FLOOR = 0.25
"""Where the model is sure the curvature is near zero, yet a large change there would still cost."""

# Bands

NARROW_BANDS = 40
"""A line is cut into so many, before they are joined."""
LEAST_BAND_ROWS = 10

# Trees

LEADING_TERMS = 3
LEADING_NATS = 5.0
"""The log Bayes factor that lets the leading tree depart from a plain sum."""
SEARCHED_COLUMNS = 100
SEARCHED_SHAPES = 240
SHAPES_A_COLUMN = 6
"""Pairs are scored on each amount's smoothest shapes, and on twice as many of a label's."""
TREE_KNOTS = 10
"""For a tree's table, unless the column's term has earned more."""
TREE_PRIORS = (0.5, 0.7, 0.6)
"""The prior standard deviation of a tree's table, by `Shape`."""
FIRST_RAMP = 3.3
"""A new ramp's width, in standard deviations of its points."""
POOLED_ROWS = 20_000
"""A tree is tried on about so many sums of rows that lie close together in its columns."""
MOST_POOLED_ROWS = 1_000_000
"""No level is added that would need more, as a third column of hundreds of labels would."""
LEAF_PRIOR = 3.0
"""The leaves' prior, as a multiple of the first estimate of their interaction."""
LEAST_LEAF_ROWS = 10
"""A leaf with fewer rows' worth of evidence is drawn towards the plain sum of its answers."""
MAIN_PRIOR = 0.1
"""The share of that for a question's effect alone, which is better left to the terms."""
FREE_PLACES = 4
PLACE_PRICE = 0.15
"""A column's fifth table must gain this share of the loss that is left, its sixth twice that."""
CHOICE_PRICE = 0.5
"""A tree or a column pays this share of the log of the number that it was chosen from."""
FEWEST_TREE_NUMBERS = 8
"""A pair is not tried unless its evidence would pay for so many numbers."""
FAILURES = 4
"""The search ends when so many pairs have failed to pay."""
