"""A table with awkward names and values, and later rows that are more awkward still."""

import numpy as np
import pandas as pd


def untidy(seed, rows=120):
    rng = np.random.default_rng(seed)

    def with_gaps(values):
        return pd.Series(values).mask(rng.random(rows) < 0.1)

    start = pd.Timestamp("2023-01-01")
    labels = ["Café", "O'Neil", "Ärzte", "москва", "a\nb", "\\'); --", "{x}"]
    return pd.DataFrame(
        {
            'it\'s "pay"\n(€) */ {0}': with_gaps(rng.lognormal(0, 2, rows) - 3),
            "select": np.where(rng.random(rows) < 0.1, 9999, rng.integers(-5, 15, rows)),
            "tiny": rng.normal(size=rows) * 1e-9,
            "ratio": np.where(rng.random(rows) < 0.1, np.inf, rng.random(rows)),
            "kept_1": with_gaps(rng.choice(labels, rows)),
            "prediction": rng.random(rows) < 0.4,
            "flag": with_gaps(pd.array(rng.random(rows) < 0.5, dtype="boolean")),
            "code": rng.choice(["1", "2", "007"], rows),
            "day": with_gaps(start + pd.to_timedelta(rng.integers(0, 400, rows), "D")),
            "score_1": start + pd.to_timedelta(rng.integers(0, 10**6, rows), "s"),
        }
    )


def later_rows(seed):
    """Other spellings, unseen levels, values out of range, and gaps where training had none."""
    frame = untidy(seed + 100)
    frame.loc[:40, "kept_1"] = np.resize([" CAFÉ ", "o'neil", "ärzte", "МОСКВА", "new", ""], 41)
    frame["code"] = np.resize([1.0, 2.0, 7.0, 9.0, np.nan], len(frame))
    frame["select"] = frame["select"].mul(3).mask(frame.index % 7 == 0)
    frame.loc[::9, "tiny"] = np.inf
    frame.loc[::11, "ratio"] = -np.inf
    frame.loc[::5, "score_1"] = pd.NaT
    return frame
