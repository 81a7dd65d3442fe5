"""The neural tree kernel: any GPyTorch kernel, applied to a soft forest's outputs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import torch
from gpytorch.kernels import Kernel, RBFKernel
from gpytorch.priors import Prior
from torch import Tensor

from ntk_core.errors import InputError
from ntk_core.kernel.forest import NeuralForest
from ntk_core.kernel.priors import register_priors


class NeuralTreeKernel(Kernel):
    """``base_kernel(forest(x1), forest(x2))``, with all parameters learned together.

    Args:
        in_features: The number of input features, after ``active_dims`` are picked.
        base_kernel: A kernel on ``n_trees`` dimensions. By default, RBF with one
            lengthscale per tree.
        n_trees, depth, feature_rate, hidden, seed: As for `NeuralForest`.
        priors: True registers those that keep the kernel from memorising its rows. A mapping
            replaces some of "weights" (on their sizes), "biases", "hidden", "leaves" and
            "lengthscale", or with None drops them. False gives a free `NeuralForest`.
        **kwargs: ``active_dims`` and ``batch_shape``, as for any GPyTorch kernel. Each kernel
            of a batch has a forest of its own, and all start alike.
    """

    def __init__(
        self,
        in_features: int,
        base_kernel: Kernel | None = None,
        *,
        n_trees: int = 4,
        depth: int = 3,
        feature_rate: float = 1.0,
        hidden: Sequence[int] = (),
        seed: int | None = 0,
        priors: bool | Mapping[str, Prior | None] = True,
        **kwargs: Any,
    ) -> None:
        batch_shape = kwargs.get("batch_shape") or torch.Size()
        super().__init__(**kwargs)
        self.forest = NeuralForest(
            in_features,
            n_trees=n_trees,
            depth=depth,
            feature_rate=feature_rate,
            hidden=hidden,
            seed=seed,
        )
        if base_kernel is None:
            base_kernel = RBFKernel(ard_num_dims=n_trees, batch_shape=batch_shape)
        if base_kernel.ard_num_dims not in (None, n_trees):
            raise InputError(
                f"The base kernel has {base_kernel.ard_num_dims} lengthscales, but it sees one "
                f"output per tree. Set its ard_num_dims to {n_trees}."
            )
        self.base_kernel = _over_batch(base_kernel, batch_shape) if batch_shape else base_kernel
        if isinstance(priors, Mapping) or priors:
            register_priors(self, priors if isinstance(priors, Mapping) else {})
        self._map_forest(lambda value: value.expand(*self.batch_shape, *value.shape))

    @property
    def is_stationary(self) -> bool:
        return False

    def forward(
        self,
        x1: Tensor,
        x2: Tensor,
        diag: bool = False,
        last_dim_is_batch: bool = False,
        **params: Any,
    ) -> Any:
        """Map (..., n, F) and (..., m, F) to (..., n, m), or (..., n) with ``diag``."""
        if last_dim_is_batch:
            raise InputError(
                "Trees mix features, so the kernel cannot treat each as a batch. "
                "Leave last_dim_is_batch off."
            )
        z1 = self.forest(x1)
        z2 = z1 if x2 is x1 else self.forest(x2)
        return self.base_kernel(z1, z2, diag=diag, **params)

    def num_outputs_per_input(self, x1: Tensor, x2: Tensor) -> int:
        return self.base_kernel.num_outputs_per_input(x1, x2)

    def __getitem__(self, index: Any) -> NeuralTreeKernel:
        if not self.batch_shape:
            return self
        picked = self.expand_batch(self.batch_shape)
        picked._map_forest(lambda value: value[index])
        picked.base_kernel = picked.base_kernel[index]
        picked.batch_shape = torch.empty(self.batch_shape)[index].shape
        return picked

    def expand_batch(self, *sizes: Any) -> NeuralTreeKernel:
        base_kernel, expanded = self.base_kernel.expand_batch(*sizes), deepcopy(self)
        batch, known = base_kernel.batch_shape, self.forest.values.dim() - 1
        expanded._map_forest(lambda value: value.expand(*batch, *value.shape[known:]))
        expanded.base_kernel, expanded.batch_shape = deepcopy(base_kernel), batch
        return expanded

    def _map_forest(self, change: Callable[[Tensor], Tensor]) -> None:
        for parameter in self.forest.parameters():
            parameter.data = change(parameter.data).contiguous()


def _over_batch(kernel: Kernel, batch_shape: torch.Size) -> Kernel:
    """Return the kernel with parameters of its own for each member of the batch."""
    expanded = kernel.expand_batch(batch_shape)
    for parameter in expanded.parameters():
        parameter.data = parameter.data.contiguous()
    return expanded
