"""The decision functions of equation 1, for all nodes at once.

Shapes: Q nodes, F features, N rows. Rows come last, so that picking nodes copies whole
blocks of memory. Parameters and rows may have batch dimensions in front, which broadcast.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn


class Gates(nn.Module):
    """One linear function or small tanh network per node, giving the log-odds of going left.

    Args:
        weights: One (Q, outputs, inputs) tensor per layer. The last has one output.
        biases: One (Q, outputs) tensor per layer.
        mask: (Q, F). False where a node may not see a feature.
    """

    mask: Tensor

    def __init__(self, weights: Sequence[Tensor], biases: Sequence[Tensor], mask: Tensor) -> None:
        super().__init__()
        self.weights = nn.ParameterList(w.detach().clone() for w in weights)
        self.biases = nn.ParameterList(b.detach().clone() for b in biases)
        self.register_buffer("mask", mask.clone())

    @classmethod
    def random(
        cls, mask: Tensor, hidden: Sequence[int], generator: torch.Generator | None
    ) -> Gates:
        """Draw weights that give log-odds of about unit size on standardised inputs."""
        count, features = mask.shape
        weights = [
            torch.randn(count, outputs, inputs, generator=generator)
            for inputs, outputs in pairwise([features, *hidden, 1])
        ]
        weights[0] *= (mask / mask.sum(1, keepdim=True).clamp(min=1).sqrt())[:, None]
        for weight in weights[1:]:
            weight /= weight.shape[-1] ** 0.5
        return cls(weights, [torch.zeros(w.shape[:2]) for w in weights], mask)

    @classmethod
    def join(cls, parts: Sequence[Gates]) -> Gates:
        """Return the nodes of all parts, in order."""
        return cls(
            [torch.cat(layer) for layer in zip(*(p.weights for p in parts), strict=True)],
            [torch.cat(layer) for layer in zip(*(p.biases for p in parts), strict=True)],
            torch.cat([p.mask for p in parts]),
        )

    @property
    def is_linear(self) -> bool:
        return len(self.weights) == 1

    @property
    def input_weights(self) -> Tensor:
        """The first layer's masked weights, (Q, outputs, F)."""
        return self.weights[0] * self.mask[:, None]

    def forward(self, x: Tensor) -> Tensor:
        """Map (N, F) features to (Q, N) log-odds."""
        return self.finish(self.start(x, self.input_weights))

    def start(self, x: Tensor, weights: Tensor) -> Tensor:
        """Apply the first layer with the given weights, giving (Q, outputs, N)."""
        sums = weights.flatten(-3, -2).to(x.dtype) @ x.mT
        return sums.unflatten(-2, weights.shape[-3:-1]) + self.biases[0][..., None]

    def finish(self, activations: Tensor) -> Tensor:
        """Carry the first layer's (Q, outputs, N) results on to (Q, N) log-odds."""
        for layer in range(1, len(self.weights)):
            weights, biases = self.weights[layer].to(activations.dtype), self.biases[layer]
            activations = weights @ activations.tanh() + biases[..., None]
        return activations.squeeze(-2)

    def select(self, nodes: Sequence[int]) -> Gates:
        """Return a copy with only the nodes at these indexes."""
        index = torch.tensor(nodes, dtype=torch.long, device=self.mask.device)
        return type(self)(
            [w[index] for w in self.weights], [b[index] for b in self.biases], self.mask[index]
        )
