"""Choose the held-out rows the way that an estimator's parameters ask for."""

from typing import Any

import numpy as np

from ntk_core._typing import Flags
from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.inputs import as_frame, as_target
from ntk_core.wording import quoted


def hold_out(model: Model, X: Any, y: Any) -> Flags:
    """Mark the fifth of the rows to keep from training, as the app and ``ntk fit`` do.

    The model need not be fitted. Its ``split_by_time`` or ``split_by_group`` says how to choose,
    and its ``random_state`` is the seed.
    """
    frame, seed = as_frame(X), model.random_state
    if (target := getattr(y, "name", None)) in model.unread_columns and target not in frame:
        raise InputError(
            f"{quoted(target)} is the target, so it cannot be protected or split by. Choose "
            "another column."
        )
    splitter = model.splitter(frame, as_target(y, len(frame)))
    return splitter.hold_out(int(seed) if isinstance(seed, int | np.integer) else 0)
