"""What keeps the kernel from memorising a few dozen rows: priors, and coordinates that suit them.

A free forest can put each training row wherever its noise is best explained. Under these priors
a node reads no feature until the data pay for one, and may then be as sharp as they ask.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

import torch
from gpytorch.kernels import Kernel
from gpytorch.priors import HalfCauchyPrior, LogNormalPrior, NormalPrior, Prior
from torch import Tensor

from ntk_core.errors import InputError
from ntk_core.kernel.gates import Gates
from ntk_core.wording import listed

# The middle of the unit cube, where BoTorch expects inputs.
_CENTRE = 0.5
# From gentler gates, the prior would flatten the forest before the data had a say.
_STARTING_SLOPE = 4.0
_BIAS_GAIN = 10.0
# A line search may try any step, and sinh must not overflow there.
_MOST_ARCSINH = 12.0


class WarpedGates(Gates):
    """Gates whose first layer has coordinates in which L-BFGS needs several times fewer steps.

    Fitted weights are either near 0 or in the tens, so the parameter is their arcsinh. A bias is
    measured at the centre of the inputs, so that it need not follow each change of a weight.
    """

    def __init__(self, weights: Sequence[Tensor], biases: Sequence[Tensor], mask: Tensor) -> None:
        super().__init__(weights, biases, mask)
        # Plain gates would misread these parameters, so neither kind may load the other's state.
        self.register_buffer("is_warped", torch.tensor(True))

    @property
    def input_weights(self) -> Tensor:
        arcsinh = self.weights[0].clamp(-_MOST_ARCSINH, _MOST_ARCSINH)
        return arcsinh.sinh() * self.mask[:, None]

    def start(self, x: Tensor, weights: Tensor) -> Tensor:
        # Plain gates add the bias once already.
        return super().start(x - _CENTRE, weights) + (_BIAS_GAIN - 1) * self.biases[0][..., None]


def register_priors(kernel: Kernel, chosen: Mapping[str, Prior | None]) -> None:
    """Give a `NeuralTreeKernel` its starting point and its priors. ``chosen`` overrides those."""
    forest, gates = kernel.forest, kernel.forest.gates
    forest.gates = WarpedGates(list(gates.weights), list(gates.biases), gates.mask)
    forest.gates.weights[0].data.mul_(_STARTING_SLOPE).asinh_()
    # Leaves in order give every node a say in its tree's output.
    ladder = torch.linspace(-1, 1, 2**forest.depth).repeat(forest.n_trees)
    _set_leaves(kernel, ladder)

    priors: dict[str, Prior | None] = {
        "weights": HalfCauchyPrior(0.2 if gates.is_linear else 1.0),
        "biases": NormalPrior(0.0, 3.0),
        "leaves": NormalPrior(ladder, 0.1),
        "lengthscale": LogNormalPrior(0.0, 0.1),
    }
    # Two layers that both shrink to nothing would leave neither a gradient.
    start = None if gates.is_linear else _hidden_weights(kernel).detach().flatten()
    priors["hidden"] = None if start is None else NormalPrior(start, 0.3)
    if unknown := set(chosen) - set(priors):
        raise InputError(f"There is no prior on {listed(unknown)}. Choose from {listed(priors)}.")
    priors |= chosen
    for name, read, write in (
        ("weights", _weight_sizes, _set_weights),
        ("biases", _biases, _set_biases),
        ("leaves", _leaves, _set_leaves),
        ("hidden", _hidden_weights, _set_hidden_weights),
    ):
        if priors[name] is not None and not (name == "hidden" and gates.is_linear):
            kernel.register_prior(f"{name}_prior", priors[name], read, write)
    # A lengthscale that could shrink freely would magnify weights too small for their prior to see.
    parts = kernel.base_kernel.named_modules(prefix="base_kernel")
    for path, part in list(parts) if priors["lengthscale"] is not None else ():
        if getattr(part, "has_lengthscale", False) and not hasattr(part, "lengthscale_prior"):
            read, write = partial(_lengthscale, path), partial(_set_lengthscale, path)
            name = f"{path.replace('.', '_')}_lengthscale_prior"
            kernel.register_prior(name, priors["lengthscale"], read, write)


def _by_model(kernel: Kernel, *parts: Tensor) -> Tensor:
    """List each forest's numbers. GPyTorch takes a prior's first dimensions for the batch's."""
    batch = kernel.forest.values.shape[:-1]
    return torch.cat([part.reshape(*batch, 1, 1, 1, -1) for part in parts], -1)


def _weight_sizes(kernel: Kernel) -> Tensor:
    """A weight that a node may not use is no parameter, and meets no prior."""
    gates = kernel.forest.gates
    return _by_model(kernel, gates.input_weights.mT[..., gates.mask, :].abs())


def _hidden_weights(kernel: Kernel) -> Tensor:
    return _by_model(kernel, *list(kernel.forest.gates.weights)[1:])


def _biases(kernel: Kernel) -> Tensor:
    first, *rest = kernel.forest.gates.biases
    return _by_model(kernel, _BIAS_GAIN * first, *rest)


def _leaves(kernel: Kernel) -> Tensor:
    return _by_model(kernel, kernel.forest.values)


def _lengthscale(path: str, kernel: Kernel) -> Tensor:
    return kernel.get_submodule(path).lengthscale


@torch.no_grad()
def _set_weights(kernel: Kernel, sizes: Tensor) -> None:
    """Each weight keeps its sign."""
    raw, mask = kernel.forest.gates.weights[0].mT, kernel.forest.gates.mask
    used = raw[..., mask, :]
    (new,) = _in_parts(kernel, sizes, [used])
    raw[..., mask, :] = new.asinh().copysign(used)


@torch.no_grad()
def _set_hidden_weights(kernel: Kernel, weights: Tensor) -> None:
    layers = list(kernel.forest.gates.weights)[1:]
    for layer, values in zip(layers, _in_parts(kernel, weights, layers), strict=True):
        layer.copy_(values)


@torch.no_grad()
def _set_biases(kernel: Kernel, biases: Tensor) -> None:
    layers = list(kernel.forest.gates.biases)
    first, *rest = _in_parts(kernel, biases, layers)
    for layer, values in zip(layers, (first / _BIAS_GAIN, *rest), strict=True):
        layer.copy_(values)


@torch.no_grad()
def _set_leaves(kernel: Kernel, values: Tensor) -> None:
    kernel.forest.values.copy_(*_in_parts(kernel, values, [kernel.forest.values]))


def _in_parts(kernel: Kernel, values: Tensor, parts: Sequence[Tensor]) -> list[Tensor]:
    """Undo `_by_model`. One value serves for all, as `sample_from_prior` draws just one."""
    whole = _by_model(kernel, *parts)
    sizes = [_by_model(kernel, part).shape[-1] for part in parts]
    # Some priors draw with a last dimension of their own.
    values = values.view_as(whole) if values.numel() == whole.numel() else values.expand_as(whole)
    pieces = values.to(whole).split(sizes, -1)
    return [piece.reshape(part.shape) for piece, part in zip(pieces, parts, strict=True)]


def _set_lengthscale(path: str, kernel: Kernel, value: Tensor) -> None:
    kernel.get_submodule(path).lengthscale = value
