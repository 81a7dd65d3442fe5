"""Bayesian optimisation with the neural tree kernel."""

from importlib import import_module
from typing import TYPE_CHECKING

from ntk_core.tuning.extras import require_extra

_HOMES_AND_EXTRAS = {
    "NeuralTreeSampler": ("sampler", "tuning"),
    "TextClassifier": ("text.classifier", "text"),
}

if TYPE_CHECKING:
    from ntk_core.tuning.sampler import NeuralTreeSampler as NeuralTreeSampler
    from ntk_core.tuning.text.classifier import TextClassifier as TextClassifier

__all__ = list(_HOMES_AND_EXTRAS)


def __getattr__(name: str) -> object:
    if name not in _HOMES_AND_EXTRAS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home, extra = _HOMES_AND_EXTRAS[name]
    require_extra(extra)
    return getattr(import_module(f"{__name__}.{home}"), name)
