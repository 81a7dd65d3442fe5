"""Under a log link, the latent holds the logs of the factors that a card prints."""

import numpy as np
from numpy.typing import ArrayLike

from ntk_core._typing import Floats

EDITED_DIGITS = 4
"""Of a factor that a merge or a correction works out."""

# Past these digits, a factor holds only the error of taking its log and undoing that.
_TRUE_DIGITS = 12


def as_factors(amounts: ArrayLike, digits: int = _TRUE_DIGITS) -> Floats:
    shorten = np.vectorize(lambda factor: float(f"{factor:.{digits}g}"), otypes=[float])
    return shorten(np.exp(amounts))


def with_short_factors(amounts: ArrayLike, digits: int = EDITED_DIGITS) -> Floats:
    """Return the nearest latent amounts whose factors have so many digits."""
    return np.log(as_factors(amounts, digits))
