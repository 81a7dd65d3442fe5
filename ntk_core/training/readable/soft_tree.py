"""A soft tree in training, whose nodes compare a sum of its columns' points with a cut.

Positions count the Q nodes from the root, parents first, and then the leaves. High points go
left.

Shapes: C columns of the tree, Q nodes, L leaves, P parameters, K latents, N rows, M constraints.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, product

import numpy as np

from ntk_core._typing import Flags, Floats, Positions
from ntk_core.training.readable.coarsening import printed_numbers
from ntk_core.training.readable.glm import single
from ntk_core.training.readable.table import Table


@dataclass(frozen=True, eq=False)
class SoftTree:
    """The tree adds ``loading`` times its output to the latents.

    Attributes:
        children: (Q, 2). The positions on the left and on the right.
        reads: (Q, C). The columns that each node adds up.
        cuts, log_slopes: (Q,). A gate's log-odds are its slope times the sum's lead on the cut.
        leaves: (L,).
        loading: (K,), of length one. A single latent's is +1.
        prior_mean, prior_scale: (P,), in the order of `parameters`.
    """

    tables: tuple[Table, ...]
    children: Positions
    reads: Flags
    cuts: Floats
    log_slopes: Floats
    leaves: Floats
    loading: Floats
    prior_mean: Floats
    prior_scale: Floats

    @cached_property
    def parameters(self) -> Floats:
        """(P,). The tables' coefficients, the cuts, the log slopes and the leaves."""
        coefficients = (table.coefficients[0] for table in self.tables)
        return np.concatenate([*coefficients, self.cuts, self.log_slopes, self.leaves])

    def with_parameters(self, parameters: Floats) -> SoftTree:
        sizes = [*(table.root.shape[1] for table in self.tables), len(self.cuts), len(self.cuts)]
        *coefficients, cuts, log_slopes, leaves = np.split(parameters, np.cumsum(sizes))
        pairs = zip(self.tables, coefficients, strict=True)
        tables = tuple(replace(table, coefficients=own[None]) for table, own in pairs)
        return replace(self, tables=tables, cuts=cuts, log_slopes=log_slopes, leaves=leaves)

    def with_tables(self, tables: Sequence[Table], scale: float) -> SoftTree:
        """Take other tables, whose coefficients' prior is ``scale`` about where they are."""
        coefficients = np.concatenate([table.coefficients[0] for table in tables])
        rest = slice(-2 * len(self.cuts) - len(self.leaves), None)
        return replace(
            self,
            tables=tuple(tables),
            prior_mean=np.append(coefficients, self.prior_mean[rest]),
            prior_scale=np.append(np.full_like(coefficients, scale), self.prior_scale[rest]),
        )

    @property
    def numbers(self) -> int:
        """About how many numbers the tree prints."""
        summed = self.reads[self.reads.sum(1) > 1].any(0)
        tables = sum(printed_numbers(table.slots, 1) for table in compress(self.tables, summed))
        return tables + len(self.cuts) + len(self.leaves) * len(self.loading)

    @cached_property
    def logits(self) -> Floats:
        """(Q, N)."""
        slopes = np.exp(self.log_slopes)[:, None]
        points = np.vstack([table.points for table in self.tables])
        return single(self.reads * slopes) @ points - single(self.cuts[:, None] * slopes)

    @cached_property
    def gates(self) -> Floats:
        """(Q, N). The chance of going left."""
        return 0.5 + 0.5 * np.tanh(0.5 * self.logits)

    @cached_property
    def below(self) -> list[Floats]:
        """The output of the subtree at each position."""
        return self._blend(self.gates)

    @property
    def output(self) -> Floats:
        """(N,)."""
        return self.below[0]

    @cached_property
    def rule_output(self) -> Floats:
        """(N,). The output when each node is followed as yes or no."""
        return self._blend(self.logits >= 0)[0]

    def reach(self, gates: Floats | Flags) -> Floats:
        """Return the chance of reaching each position, (Q + L, N)."""
        reach = np.ones((2 * len(gates) + 1, gates.shape[1]), np.float32)
        for q, (left, right) in enumerate(self.children):
            np.multiply(reach[q], gates[q], out=reach[left])
            np.subtract(reach[q], reach[left], out=reach[right])
        return reach

    def jacobian(self) -> tuple[Floats, Floats]:
        """Return the output's gradient in the parameters, (P, N), and in the points, (C, N)."""
        count, reach, below = len(self.cuts), self.reach(self.gates), self.below
        by_logit = reach[:count] * self.gates * (1 - self.gates)
        for q, (left, right) in enumerate(self.children):
            by_logit[q] *= below[left] - below[right]
        by_sum = by_logit * single(np.exp(self.log_slopes))[:, None]
        by_points = single(self.reads.T) @ by_sum
        tables = (table.design * row for table, row in zip(self.tables, by_points, strict=True))
        return np.vstack([*tables, -by_sum, by_logit * self.logits, reach[count:]]), by_points

    @property
    def directed_nodes(self) -> Flags:
        return self.reads[:, [table.direction is not None for table in self.tables]].sum(1) > 0

    def constraints(self) -> Floats:
        """Return (M, P) rows whose product with the parameters must not be negative.

        A direction holds where the column's points follow it, and no leaf on the left of a node
        that reads the column lies below a leaf on its right.
        """
        size, count, start = len(self.parameters), len(self.cuts), 0
        rows = [np.zeros((0, size))]
        for table in self.tables:
            own = table.constraints()
            rows.append(np.pad(own, ((0, 0), (start, size - start - own.shape[1]))))
            start += own.shape[1]
        unit = np.eye(size)[size - len(self.leaves) - count :]
        for left, right in self.children[self.directed_nodes]:
            pairs = product(self.leaves_under(left), self.leaves_under(right))
            rows += [unit[[high]] - unit[[low]] for high, low in pairs]
        return np.vstack(rows)

    def without_dead_ends(self) -> SoftTree | None:
        """Drop each node whose rule sends all its rows one way, and the side that none reaches."""
        count, is_reached = len(self.cuts), self.reach(self.logits >= 0).sum(1) > 0
        if is_reached.all():
            return self

        def survivor(position: int) -> int:
            if position >= count or is_reached[self.children[position]].all():
                return position
            return survivor(max(self.children[position], key=is_reached.__getitem__))

        kept = [
            position
            for position in np.flatnonzero(is_reached).tolist()
            if survivor(position) == position
        ]
        if not (nodes := [position for position in kept if position < count]):
            return None
        leaves, used = np.subtract(kept[len(nodes) :], count), self.reads[nodes].sum(0) > 0
        picks = np.concatenate(
            [
                np.repeat(used, [table.root.shape[1] for table in self.tables]),
                np.tile(np.isin(range(count), nodes), 2),
                np.isin(range(count + 1), leaves),
            ]
        )
        return replace(
            self,
            tables=tuple(compress(self.tables, used)),
            children=np.array([[kept.index(survivor(c)) for c in self.children[q]] for q in nodes]),
            reads=self.reads[nodes][:, used],
            cuts=self.cuts[nodes],
            log_slopes=self.log_slopes[nodes],
            leaves=self.leaves[leaves],
            prior_mean=self.prior_mean[picks],
            prior_scale=self.prior_scale[picks],
        )

    def leaves_under(self, position: int) -> list[int]:
        if position >= len(self.cuts):
            return [position]
        return [leaf for child in self.children[position] for leaf in self.leaves_under(child)]

    def _blend(self, gates: Floats | Flags) -> list[Floats]:
        below = [*self.cuts, *single(self.leaves)]
        for q, (left, right) in reversed(list(enumerate(self.children))):
            below[q] = below[right] + gates[q] * (below[left] - below[right])
        return below
