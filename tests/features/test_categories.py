import numpy as np
import pandas as pd
import pytest

from ntk_core.features.categories import with_categories
from ntk_core.features.learning import learn_encoder
from ntk_core.trees.rules.restating import own_tally

N = 3000
RNG = np.random.default_rng(0)
BRANCH = RNG.integers(0, 200, N)
DAYS = pd.Timestamp("2023-01-02") + pd.to_timedelta(RNG.integers(0, 700, N), "D")
FRAME = pd.DataFrame(
    {
        "branch": pd.Categorical(BRANCH),
        "region": RNG.integers(0, 30, N),
        "age": RNG.integers(20, 60, N),
        "day": DAYS.where(RNG.random(N) < 0.9),
    }
)
PLAIN = learn_encoder(FRAME)
CELLS = PLAIN.read(FRAME)
EFFECTS = {
    "branch": RNG.normal(size=200)[BRANCH],
    "region": RNG.normal(size=30)[FRAME["region"]],
    "day": np.asarray(DAYS.day_of_week >= 5),
}


def widened(effect):
    noise = np.random.default_rng(1).normal(size=N)
    return with_categories(PLAIN, CELLS, (effect + noise)[:, None])


@pytest.mark.parametrize(("name", "added"), [("branch", 100), ("region", 30), ("day", 7)])
def test_only_the_categories_that_matter_get_features(name, added):
    encoder = widened(EFFECTS[name] + (FRAME["age"].to_numpy() > 40))
    pairs = zip(PLAIN.columns, encoder.columns, strict=True)
    assert {a.name: b.width - a.width for a, b in pairs if a != b} == {name: added}


def test_the_printed_tables_restate_any_weighting_of_them():
    encoder = widened(sum(EFFECTS.values()))
    slopes = np.random.default_rng(2).normal(size=(5, encoder.width))
    tables, cuts = own_tally(encoder, slopes, np.zeros(5))
    log_odds = slopes @ encoder.expand(CELLS).T
    printed = sum(table.read(CELLS) for table in tables) >= cuts[:, None]
    assert "weekday" in [table.slots.part for table in tables]
    assert (printed == (log_odds > 0))[np.abs(log_odds) > 0.15].all()
