"""No one weight of the KL terms suits all tables, so held-out rows set it during training.

Shapes: M models, K latents, N rows.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from ntk_core.training.dense.examples import Examples

_CHECK_ROWS = 1000
_LEAST, _MOST = 0.01, 3.0


@dataclass(frozen=True)
class HeldOutCheck:
    """Some rows, with (M, N) flags on those that each model does not train on.

    Attributes:
        trust: The share of the models' confidence that those rows should bear out.
    """

    rows: Examples
    held_out: Tensor
    trust: float

    @classmethod
    def of(cls, rows: Examples, held_out: Tensor, batches: Tensor, trust: float) -> HeldOutCheck:
        picked = batches.flatten()[: min(len(rows), _CHECK_ROWS)]
        return cls(rows.take(picked), held_out[:, picked], trust)

    @torch.no_grad()
    def adapted(self, kl_weight: float, done: float, predict: Callable[[Tensor], Tensor]) -> float:
        """Return the next weight. ``predict`` maps (N, F) features to (M, K, N) latents."""
        if not 0.1 < done < 0.85:
            return kl_weight
        excess = self._overconfidence(predict(self.rows.x))
        return min(_MOST, max(_LEAST, kl_weight * math.exp(excess / 2)))

    def _overconfidence(self, latent: Tensor) -> float:
        """Return, from -1 to 1, how much held-out rows would gain from still milder latents."""
        rows, baseline = self.rows, self.rows.baseline[:, None]
        departure = latent - baseline
        error = rows.likelihood.expected(baseline + self.trust * departure) - rows.target
        weights = self.held_out * rows.weight
        slope = ((error * departure).sum(1) * weights).sum()
        loss = (rows.likelihood.loss(latent, rows.target) * weights).sum()
        return float((4 * slope / (loss + 1e-9)).clamp(-1, 1))
