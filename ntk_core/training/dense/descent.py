"""What every run of gradient descent here shares: noise, threads and recovery."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch
from torch import Tensor

from ntk_core.errors import InputError
from ntk_core.training.threads import SharedSetting, one_thread

Result = TypeVar("Result")

_SLACK = 50_000


class Diverged(ArithmeticError):
    """The loss is no longer a finite number."""


def checked(loss: Tensor) -> float:
    value = loss.item()
    if not math.isfinite(value):
        raise Diverged
    return value


def with_retries(train: Callable[[float], Result]) -> Result:
    """Call ``train(pace)``. If it diverges, go back to its start and take smaller steps."""
    for pace in (1.0, 0.3, 0.1):
        try:
            return train(pace)
        except Diverged:
            continue
    raise InputError(
        "Training diverged three times, with ever smaller steps. "
        "Look for extreme targets or sample weights, or choose fewer and shallower trees."
    )


def adam(model: torch.nn.Module, device: torch.device) -> torch.optim.Adam:
    fused = device.type in ("cpu", "cuda")
    return torch.optim.Adam(model.parameters(), betas=(0.9, 0.99), fused=fused)


def decayed(rate: float, done: float) -> float:
    """Hold a learning rate, then let it fall to nearly nothing over the last 40% of the steps."""
    return rate * min(1, (1 - done) / 0.4 + 0.02)


class NoisePool:
    """Standard normal noise, drawn once and read from random offsets.

    Fresh noise would cost as much as the rest of a step.
    """

    def __init__(self, size: int, generator: torch.Generator, device: torch.device) -> None:
        self._noise = torch.randn(size + _SLACK, generator=generator).to(device)
        self._generator = generator

    def like(self, tensor: Tensor) -> Tensor:
        start = int(torch.randint(_SLACK, (), generator=self._generator))
        return self._noise[start : start + tensor.numel()].view(tensor.shape)


_THREADS = SharedSetting(torch.get_num_threads)


@contextmanager
def torch_training() -> Iterator[None]:
    """Put PyTorch on `one_thread` too, with gradients on.

    Sharp gates give subnormal numbers, which are slow, so those are flushed to zero.
    """
    with _THREADS.borrowed(torch.set_num_threads):
        torch.get_num_threads()  # A new thread takes the shared count at this first call.
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        try:
            with one_thread(), torch.enable_grad():
                yield
        finally:
            torch.set_flush_denormal(False)
