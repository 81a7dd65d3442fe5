"""Train dense forests and their GPs together, by the variational bound.

Several members train side by side in one batch of tensors. Each holds out its own fold of
the rows, which shows how hard to regularise and how far to trust the result.

Shapes: M members, K latents, F features, N rows.
"""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ntk_core.kernel.forest import SoftForest, random_subsets
from ntk_core.kernel.gates import Gates
from ntk_core.kernel.shape import ForestShape
from ntk_core.training.dense.additive_forest import AdditiveForest, in_chunks
from ntk_core.training.dense.descent import NoisePool, adam, checked, decayed
from ntk_core.training.dense.examples import Examples
from ntk_core.training.dense.head import AdditiveHead
from ntk_core.training.dense.kl_weight import HeldOutCheck
from ntk_core.training.dense.stacking import BaseLearner
from ntk_core.training.dense.weight_posterior import WeightPosterior
from ntk_core.training.progress import Stage
from ntk_core.training.settings import ForestSize

_WARM_UP = 0.3
_CHECK_EVERY = 20


@dataclass(frozen=True)
class VariationalSettings:
    """One dense forest, and how it learns.

    Attributes:
        kl_weight: The weight of the KL terms in the bound.
        trust: If given, the KL weight adapts until held-out rows bear out this share of the
            model's confidence. An average of members can afford less than 1.
    """

    size: ForestSize
    steps: int
    batch: int
    kl_weight: float
    trust: float | None = None
    rate: float = 0.05


class Members(nn.Module):
    """M forests of the same settings, each with its own additive head."""

    def __init__(
        self,
        count: int,
        settings: VariationalSettings,
        rows: Examples,
        root: Tensor,
        generator: torch.Generator,
    ) -> None:
        super().__init__()
        self.settings = settings
        size = settings.size
        trees = count * size.trees
        mask = random_subsets(trees, rows.columns, size.feature_rate, generator)[:, rows.owners]
        gates = Gates.random(mask.repeat_interleave(2**size.depth - 1, 0), size.hidden, generator)
        values = 2 * torch.rand(trees * 2**size.depth, generator=generator) - 1
        self.forest = SoftForest(ForestShape.complete(trees, size.depth), gates, values)
        self.head = AdditiveHead(root, rows.baseline, count, size.trees, generator)
        self.posterior = WeightPosterior(gates, count, rows)

    def sample(self, x: Tensor, noise: NoisePool) -> tuple[Tensor, Tensor]:
        """Return one draw of the (M, K, N) latents, and each member's KL from its prior."""
        logits, of_weights = self.posterior.sample(self.forest.gates, x, noise)
        outputs = self.forest.outputs(logits.sigmoid())
        return self.head(outputs, noise.like(self.head.mean)), self.head.divergence() + of_weights

    @torch.no_grad()
    def forward(self, x: Tensor) -> Tensor:
        """Map (N, F) features to each member's (M, K, N) mean latents."""
        gates = self.posterior.mean_gates(self.forest.gates)
        return in_chunks(lambda rows: self.head(self.forest.outputs(gates(rows).sigmoid())), x, 512)

    @torch.no_grad()
    def additive_forests(self) -> list[AdditiveForest]:
        gates = self.posterior.mean_gates(self.forest.gates)
        forest = SoftForest(self.forest.shape, gates, self.forest.values)
        return AdditiveForest.split(forest, self.head.curves(), self.head.intercept)


def fit_dense(
    rows: Examples,
    folds: Tensor,
    settings: VariationalSettings,
    root: Tensor,
    device: torch.device,
    seed: int,
    stage: Stage,
) -> BaseLearner:
    """Train one member per fold on ``device``. The result is on the CPU."""
    generator = torch.Generator().manual_seed(seed)
    count = int(folds.max()) + 1
    members = Members(count, settings, rows, root, generator).to(device)
    held_out = (folds == torch.arange(count)[:, None]).to(device)
    on_device = rows.to(device)
    _descend(members, on_device, held_out, generator, stage)
    latents = (members(on_device.x) * held_out[:, None]).sum(0).cpu()
    checked(latents.sum())
    model = AdditiveForest.blend(members.cpu().additive_forests(), [1 / count] * count)
    return BaseLearner(model, latents)


def _descend(
    members: Members, rows: Examples, held_out: Tensor, generator: torch.Generator, stage: Stage
) -> None:
    settings, likelihood, device = members.settings, rows.likelihood, rows.x.device
    weights = rows.weight * ~held_out
    counts = weights.mean(1) * rows.count
    weights = weights / weights.mean(1, keepdim=True)
    batches = rows.batches(settings.steps, settings.batch, generator)
    trust = settings.trust
    check = None if trust is None else HeldOutCheck.of(rows, held_out, batches, trust)
    draws = max(
        members.forest.gates.biases[0].numel() * batches.shape[1], members.head.mean.numel()
    )
    noise = NoisePool(draws, generator, device)
    optimiser = adam(members, device)
    kl_weight, losses = settings.kl_weight, []
    for step, batch in enumerate(batches, 1):
        done = step / settings.steps
        optimiser.param_groups[0]["lr"] = decayed(settings.rate, done)
        latent, divergence = members.sample(rows.x.index_select(0, batch), noise)
        loss = (likelihood.loss(latent, rows.target[:, batch]) * weights[:, batch]).mean(1)
        bound = likelihood.nats(loss) + divergence * (kl_weight * min(1, done / _WARM_UP) / counts)
        optimiser.zero_grad()
        bound.sum().backward()
        optimiser.step()
        members.forest.values.data.clamp_(-1, 1)
        losses.append(loss.detach())
        if step % _CHECK_EVERY == 0:
            stage.report(done, checked(torch.stack(losses[-_CHECK_EVERY:]).mean()))
            if check:
                kl_weight = check.adapted(kl_weight, done, members)
