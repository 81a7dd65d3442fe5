"""An exposure, such as years on risk: its checks, and the columns that look like one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.tables.naming import name_words
from ntk_core.wording import counted, number_text, quoted

EXPOSURE = "The exposure: it scales the prediction, and is no input."

_NAMES = ("expo", "exposure", "onrisk", "atrisk", "policyyears", "personyears", "earnedyears")


def require_exposures(column: pd.Series, values: Floats, codes: Sequence[float]) -> None:
    """Raise an `InputError` that names the first row whose exposure is not above zero."""
    if not len(
        bad := np.flatnonzero(~((values > 0) & np.isfinite(values)) | np.isin(values, codes))
    ):
        return
    value, label = values[bad[0]], column.index[bad[0]]
    row = label + 1 if isinstance(label, int | np.integer) else label
    text = "missing" if np.isnan(value) else number_text(value)
    text += ", a special code," * (value in codes)
    others = f", and {counted(len(bad) - 1, 'more row')} cannot be used either" * (len(bad) > 1)
    raise InputError(
        f"The exposure {quoted(column.name)} is {text} in row {row}{others}. "
        "Give every row an exposure above zero, or leave such rows out."
    )


def likely_exposures(X: pd.DataFrame) -> list[str]:
    """Return the columns of numbers whose names say that they are one."""
    names = {str(name): "".join(name_words(str(name))) for name in X if X[name].dtype.kind in "iuf"}
    return [
        name
        for name, words in names.items()
        if words.startswith("exposure") or words.endswith(_NAMES)
    ]
