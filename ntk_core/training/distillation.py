"""Train a small forest whose printed rules tell the truth.

It starts from greedy trees and goes through three phases, with forest and curves learning
together throughout:

1. Every node may use every column, while all but its three strongest are squeezed out.
2. Nodes and columns that add too little are pruned, in rounds.
3. Gates steepen until following them as yes or no changes few decisions.

Shapes: Q nodes, T trees, G grid points, K latents, F features, N rows.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import fmean

import torch
from torch import Tensor, nn

from ntk_core.kernel.forest import SoftForest, random_subsets
from ntk_core.kernel.gates import Gates
from ntk_core.training.additive_forest import AdditiveForest
from ntk_core.training.boosting import Growth, boost, soften
from ntk_core.training.descent import NoisePool, checked
from ntk_core.training.examples import Examples
from ntk_core.training.likelihoods import Gaussian
from ntk_core.training.progress import Stage
from ntk_core.training.pruning import prune_columns, prune_nodes
from ntk_core.training.settings import ForestSize

MOST_COLUMNS = 3
_SPARE_NODES = 20
_ROUNDS = 3
_CHECK_ROWS = 1200
# A gate's slope is the standard deviation of its log-odds over the rows.
_FIRST_SLOPE = 1.5
_LAST_SLOPE = 100.0
# The weight of the GP prior on the curves. The teacher has already smoothed the labels.
_SMOOTHING = 1e-5


@dataclass(frozen=True)
class DistillationSettings:
    """How large a student may be, and how it learns.

    Attributes:
        nodes: The most nodes at the end. Training starts with more.
        agreement: The share of training rows on which rules and model should agree.
        gate_noise: Added to the log-odds in training, so that a model cannot lean on the
            exact value of a half-open gate.
        rule_weight: After the first phase, the weight of the divergence between the model and
            its own rules. It steepens just the gates whose softness changes answers.
        price: The nats over all real rows that a node must gain. A column must gain half.
        least_gain: The same, as a share of the loss, which matters on large tables.
    """

    nodes: int
    size: ForestSize
    steps: int
    batch: int
    rate: float
    gate_noise: float
    rule_weight: float
    price: float
    agreement: float = 0.965
    least_gain: float = 0.0004


def distil(
    taught: Examples,
    real: Examples,
    settings: DistillationSettings,
    root: Tensor,
    seed: int,
    stage: Stage,
) -> AdditiveForest:
    """Fit a forest to ``taught``. ``real`` rows judge its agreement and the scale of its loss."""
    student = _Student(taught, real, settings, root.float(), seed, stage)
    if not (nodes := len(student.forest.shape.node_index)):
        return student.additive()
    student.descend(0.3, student.squeeze)
    for done in range(1, _ROUNDS + 1):
        student.descend(0.09, student.steepen, settle=True)
        student.prune(round(nodes + (settings.nodes - nodes) * done / _ROUNDS), columns=done > 1)
    while len(student.forest.shape.node_index) > settings.nodes:
        student.prune(settings.nodes, columns=False)
    student.descend(0.43, student.steepen, settle=True)
    return student.finish()


@torch.no_grad()
def agreement(additive: AdditiveForest, rows: Examples) -> float:
    """Return the share of classes that stay when gates are yes or no; R² for regression."""
    logits = additive.forest.gates(rows.x)
    soft, hard = additive.latent(logits.sigmoid()), additive.latent((logits > 0).float())
    if isinstance(rows.likelihood, Gaussian):
        return float(1 - (soft - hard).square().mean() / soft.var().clamp(min=1e-12))
    if len(soft) == 1:
        # Users move the cut-off towards the base rate, where rules must hold as well.
        cutoffs = torch.stack([torch.zeros(1), rows.baseline])
        return float(((soft > cutoffs) == (hard > cutoffs)).float().mean(1).min())
    return float((soft.argmax(0) == hard.argmax(0)).float().mean())


class _Student:
    def __init__(
        self,
        taught: Examples,
        real: Examples,
        settings: DistillationSettings,
        root: Tensor,
        seed: int,
        stage: Stage,
    ) -> None:
        self.generator = torch.Generator().manual_seed(seed)
        self.taught, self.settings, self.root, self.stage = taught, settings, root, stage
        self.check = taught.sample(_CHECK_ROWS, self.generator)
        self.real = real.sample(_CHECK_ROWS, self.generator)
        self.variances = self.check.x.var(0)
        self.slope = _FIRST_SLOPE
        self.steps_done = 0
        self.losses = deque[float](maxlen=30)
        self.adopt(_first_forest(taught, settings, len(root), self.generator))
        size = len(self.forest.shape.node_index) * settings.batch
        self.noise = NoisePool(size, self.generator, taught.x.device)

    def adopt(self, additive: AdditiveForest) -> None:
        """Continue from ``additive``, with its curves in the prior's whitened coordinates."""
        ridge = self.root.T @ self.root + 1e-4 * torch.eye(len(self.root))
        self.forest = additive.forest
        self.whitened = nn.Parameter(additive.curves.detach() @ self.root @ ridge.inverse())
        self.intercept = nn.Parameter(additive.intercept.detach().clone())

    def additive(self) -> AdditiveForest:
        return AdditiveForest(self.forest, self.whitened @ self.root.T, self.intercept)

    def descend(
        self, share: float, after_step: Callable[[float, Tensor], None], *, settle: bool = False
    ) -> None:
        """Take ``share`` of all steps. ``after_step`` gets the share done and (Q, N) log-odds."""
        settings, taught, gates = self.settings, self.taught, self.forest.gates
        groups = [list(gates.parameters()), [self.whitened, self.intercept, self.forest.values]]
        optimiser = torch.optim.Adam([{"params": g} for g in groups], betas=(0.9, 0.99), fused=True)
        steps = max(1, round(share * settings.steps))
        for step in range(steps):
            rate = settings.rate * min(1, (step + 1) / 6)
            if settle:
                rate *= min(1, (1 - step / steps) / 0.6 + 0.03)
            # Steeper gates have larger weights, which need larger steps.
            factors = (4 * math.sqrt(self.slope / _FIRST_SLOPE), 0.4)
            for group, factor in zip(optimiser.param_groups, factors, strict=True):
                group["lr"] = rate * factor
            start = self.steps_done * settings.batch % (len(taught) - settings.batch)
            batch = slice(start, start + settings.batch)
            logits = gates(taught.x[batch])
            loss, penalty = self._losses(logits, taught.target[:, batch], with_rules=settle)
            optimiser.zero_grad()
            (loss + penalty).backward()
            optimiser.step()
            self.steps_done += 1
            self.losses.append(checked(loss))
            with torch.no_grad():
                self.forest.values.clamp_(-1, 1)
                after_step((step + 1) / steps, logits)
            if step % 10 == 0 or step == steps - 1:
                self.stage.report(min(1, self.steps_done / settings.steps), fmean(self.losses))

    def squeeze(self, done: float, _: Tensor) -> None:
        """Shrink all but each node's strongest columns, ever harder, and at last mask them."""
        gates, owners = self.forest.gates, self.taught.owners
        if self.taught.columns <= MOST_COLUMNS:
            return
        sizes = self.taught.by_column(gates.input_weights.square().sum(1) * self.variances).sqrt()
        strongest = sizes.topk(MOST_COLUMNS).indices
        pressure = 1.2 * self.settings.rate * done**1.5
        keep = (1 - pressure / (sizes + 1e-9)).clamp(min=0) * (1 - 0.1 * done**4)
        gates.weights[0].mul_(keep.scatter(1, strongest, 1.0)[:, None, owners])
        if done == 1:
            gates.mask &= torch.zeros_like(sizes).scatter(1, strongest, 1.0).bool()[:, owners]

    def steepen(self, _: float, logits: Tensor) -> None:
        """Hold every gate to a least slope, which rises while agreement falls short."""
        if self.steps_done % 10 == 0 and self.slope < _LAST_SLOPE and self._falls_short():
            self.slope *= 1.2
        _scale(self.forest.gates, (self.slope / (logits.std(1) + 1e-6)).clamp(1, 1.05))

    def prune(self, most: int, *, columns: bool) -> None:
        loss = float(self.real.mean_loss(self.additive()(self.real.x)))
        nat = 2 * loss if isinstance(self.real.likelihood, Gaussian) else 1
        price = max(self.settings.price * nat / self.real.count, self.settings.least_gain * loss)
        self.adopt(prune_nodes(self.additive(), self.check, price, most))
        if columns:
            prune_columns(self.additive(), self.check, price / 2)

    @torch.no_grad()
    def finish(self) -> AdditiveForest:
        """Close any gap in agreement that training left, by steepening all gates alike."""
        for _ in range(40):
            if agreement(self.additive(), self.real) >= self.settings.agreement - 0.005:
                break
            _scale(self.forest.gates, torch.tensor([1.1]))
        return replace(self.additive(), intercept=self.intercept.detach()).renumbered()

    def _losses(self, logits: Tensor, target: Tensor, *, with_rules: bool) -> tuple[Tensor, Tensor]:
        """Return a batch's mean loss, and the penalty to add to it."""
        settings, likelihood = self.settings, self.taught.likelihood
        left = logits.add(self.noise.like(logits), alpha=settings.gate_noise).sigmoid()
        penalty = _SMOOTHING * self.whitened.square().sum()
        if not (with_rules and settings.rule_weight):
            return likelihood.loss(self.additive().latent(left), target).mean(), penalty
        soft, hard = self.additive().latent(torch.cat([left, (logits > 0).float()], 1)).chunk(2, 1)
        answers = likelihood.expected(soft)
        divergence = (likelihood.loss(hard, answers) - likelihood.loss(soft, answers)).mean()
        return likelihood.loss(soft, target).mean(), penalty + settings.rule_weight * divergence

    def _falls_short(self) -> bool:
        return (
            agreement(self.additive(), self.real.sample(600, self.generator))
            < self.settings.agreement
        )


def _scale(gates: Gates, factors: Tensor) -> None:
    """Multiply each node's log-odds, which leaves its rule as it is."""
    gates.weights[-1].mul_(factors[:, None, None])
    gates.biases[-1].mul_(factors[:, None])


def _first_forest(
    taught: Examples, settings: DistillationSettings, grid_size: int, generator: torch.Generator
) -> AdditiveForest:
    """Grow more nodes than may stay, so that pruning has a choice, in trees of about 5 leaves."""
    size, nodes = settings.size, settings.nodes + min(settings.nodes, _SPARE_NODES)
    trees = min(size.trees, math.ceil(nodes / min(4, 2**size.depth - 1)))
    growth = Growth(
        trees=trees,
        leaves=min(2**size.depth, grid_size - 2, math.ceil(nodes / trees) + 1),
        depth=size.depth,
        rate=0.6,
        rows=1500,
    )
    rows = taught.sample(4000, generator)
    allowed = random_subsets(trees, rows.columns, size.feature_rate, generator)[:, rows.owners]
    additive = soften(boost(rows, growth, allowed, generator), rows, 2.0, grid_size)
    if not size.hidden:
        return additive
    gates = _as_networks(additive.forest.gates, size.hidden, generator)
    return replace(
        additive, forest=SoftForest(additive.forest.shape, gates, additive.forest.values)
    )


def _as_networks(linear: Gates, hidden: tuple[int, ...], generator: torch.Generator) -> Gates:
    """Return networks whose first unit in each layer carries the linear node."""
    gates = Gates.random(linear.mask, hidden, generator)
    with torch.no_grad():
        for weights in gates.weights:
            weights *= 0.3
        gates.weights[0][:, 0] = linear.weights[0][:, 0] / 3
        gates.biases[0][:, 0] = linear.biases[0][:, 0] / 3
        for weights in gates.weights[1:]:
            weights[:, 0, 0] = 1
        gates.weights[-1][:, 0, 0] = 3
    return gates
