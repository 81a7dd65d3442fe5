"""The additive KISS-GP head while it trains: one variational GP per tree.

Shapes: M members of T trees each, G grid points, K latents, N rows.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

from ntk_core.gp.grid import grid_points
from ntk_core.training.dense.interpolation import interpolation_weights


class AdditiveHead(nn.Module):
    """A whitened mean-field posterior over each tree's curve on the grid.

    Args:
        root: (G, G). A root of the base kernel's covariance on the grid.
        baseline: (K,). The starting intercept.
    """

    root: Tensor

    def __init__(
        self, root: Tensor, baseline: Tensor, members: int, trees: int, generator: torch.Generator
    ) -> None:
        super().__init__()
        self.register_buffer("root", root.to(baseline.dtype))
        # Straight curves pass gradients to the gates from the first step.
        grid = torch.from_numpy(grid_points(len(root)))
        line = torch.linalg.solve(root.T @ root + 0.01 * torch.eye(len(root)), root.T @ grid)
        slopes = torch.randn(members, len(baseline), trees, 1, generator=generator)
        self.mean = nn.Parameter(slopes * line.to(slopes) * 0.5 / trees**0.5)
        self.log_std = nn.Parameter(torch.full_like(self.mean, -3.0))
        self.intercept = nn.Parameter(baseline.cpu().expand(members, -1)[..., None].clone())

    def curves(self, noise: Tensor | None = None) -> Tensor:
        """Return the mean curves, (M, K, T, G), or a draw given noise of that shape."""
        whitened = self.mean if noise is None else self.mean + self.log_std.exp() * noise
        return whitened @ self.root.T

    def forward(self, outputs: Tensor, noise: Tensor | None = None) -> Tensor:
        """Map (M * T, N) tree outputs to (M, K, N) latents."""
        weights = interpolation_weights(outputs, len(self.root))
        weights = weights.view(len(self.mean), -1, outputs.shape[1])
        return torch.baddbmm(self.intercept, self.curves(noise).flatten(2), weights)

    def divergence(self) -> Tensor:
        """Return each member's KL from the prior, up to a constant, (M,).

        The kernel's output scale is at its optimum, which has a closed form.
        """
        energy = self.mean.square() + (2 * self.log_std).exp()
        count = energy[0].numel()
        return count / 2 * (energy.mean((1, 2, 3)) + 1e-4).log() - self.log_std.sum((1, 2, 3))
