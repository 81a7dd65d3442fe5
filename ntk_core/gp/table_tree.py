"""A tree whose nodes read points tables. It holds the numbers that its card prints.

Shapes: Q nodes, L leaves, C columns, N rows.
"""

from __future__ import annotations

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ntk_core._typing import Flags, Floats
from ntk_core.features.encoder import Encoder
from ntk_core.features.points import PointsTable
from ntk_core.features.printing import decimal_product, decimal_sum, decimals_of
from ntk_core.gp.curves import Line
from ntk_core.gp.factors import with_short_factors
from ntk_core.gp.inputs import Inputs
from ntk_core.gp.tree import Tree, to_gates
from ntk_core.kernel.shape import TreeShape


@dataclass(frozen=True, eq=False)
class Gate(ABC):
    """A question, whose share of yes rises with the sum of some tables' points.

    Nodes that ask the same question hold the same gate.
    """

    tables: tuple[PointsTable, ...]

    @property
    @abstractmethod
    def line(self) -> tuple[float, float]:
        """The slope and the bias that turn the points into what `squash` takes."""

    @abstractmethod
    def squash(self, sums: Floats) -> Floats:
        """Overwrite sums with their shares of yes."""

    @abstractmethod
    def plus(self, points: float) -> Self:
        """Return the gate that counts so many points more for every row."""

    def sums(self, cells: Floats) -> Floats:
        slope, bias = self.line
        points = sum((table.read(cells)[0] for table in self.tables), np.zeros(len(cells)))
        return slope * points + bias

    def share(self, cells: Floats) -> Floats:
        """Map (N, C) cells to (N,) shares of yes."""
        return self.squash(self.sums(cells))


@dataclass(frozen=True, eq=False)
class Ramp(Gate):
    """It reads one table: no at ``no`` points, yes at ``yes`` points, and in proportion between."""

    no: float = 0.0
    yes: float = 1.0

    @property
    def is_direct(self) -> bool:
        """Whether its table lists the shares themselves."""
        is_shares = all(0 <= table.points.min() <= table.points.max() <= 1 for table in self.tables)
        return is_shares and (self.no, self.yes) == (0, 1)

    @property
    def line(self) -> tuple[float, float]:
        return 1 / (self.yes - self.no), self.no / (self.no - self.yes)

    def squash(self, sums: Floats) -> Floats:
        return sums.clip(0, 1, out=sums)

    def plus(self, points: float) -> Self:
        no, yes = decimal_sum([self.no, self.yes], -points).tolist()
        return replace(self, no=no, yes=yes)


@dataclass(frozen=True, eq=False)
class Logistic(Gate):
    """The log-odds of yes are ``slope`` times the points, plus ``bias``."""

    slope: float
    bias: float

    @property
    def line(self) -> tuple[float, float]:
        return self.slope, self.bias

    def squash(self, sums: Floats) -> Floats:
        return to_gates(sums)

    def plus(self, points: float) -> Self:
        return replace(self, bias=self.bias + self.slope * points)


@dataclass(frozen=True, eq=False)
class TableTree(Tree):
    """Under a `Line`, its values are the leaves' printed amounts.

    Attributes:
        gates: One for each node. The tree has one sum for each of its `questions`.
        is_sum: It only restates terms, and the card prints those.
        multiplies: Its values are the logs of printed factors.
    """

    gates: tuple[Gate, ...]
    is_sum: bool = False
    multiplies: bool = False

    @cached_property
    def questions(self) -> list[Gate]:
        """The different gates, from the root down."""
        return list(dict.fromkeys(self.gates))

    @cached_property
    def tables(self) -> tuple[PointsTable, ...]:
        return tuple(dict.fromkeys(table for gate in self.questions for table in gate.tables))

    @property
    def biases(self) -> Floats:
        return np.array([gate.line[1] for gate in self.questions])

    @property
    def is_exact(self) -> bool:
        return isinstance(self.curve, Line)

    @property
    def coordinates(self) -> Floats:
        return self.values / (np.abs(self.values).max() or 1) if self.is_exact else self.values

    def gate(self, node: int) -> Gate:
        return self.gates[self.indexes([node])[0]]

    def sums(self, inputs: Inputs) -> Floats:
        return np.stack([gate.sums(inputs.cells) for gate in self.questions])

    def sums_by_column(self, inputs: Inputs) -> Floats:
        columns = self.columns(inputs.encoder).tolist()
        parts = np.zeros((len(self.questions), len(columns), len(inputs)))
        for own, gate in zip(parts, self.questions, strict=True):
            for table in gate.tables:
                own[columns.index(table.at)] += gate.line[0] * table.read(inputs.cells)[0]
        return parts

    def gates_of(self, sums: Floats) -> Floats:
        for gate, own in zip(self.questions, sums, strict=True):
            gate.squash(own)
        return sums[list(map(self.questions.index, self.gates))]

    def reads(self, encoder: Encoder) -> Flags:
        read = np.zeros((len(self.gates), len(encoder.columns)), dtype=bool)
        for own, gate in zip(read, self.gates, strict=True):
            own[[table.at for table in gate.tables]] = True
        return read

    def as_leaf(self, output: float) -> float:
        if not self.is_exact:
            return output
        if self.multiplies:
            return float(with_short_factors(output))
        decimals = decimals_of(self.values)
        return round(output, decimals) + 0.0 if decimals < 15 else output

    def joined_to(self, intercept: Floats, output: float) -> Floats:
        if not isinstance(self.curve, Line):
            return super().joined_to(intercept, output)
        if self.multiplies:
            return with_short_factors(intercept + output)
        return decimal_sum(intercept, decimal_product(output, self.curve.loading))

    def pruned(self, shape: TreeShape, values: Mapping[int, float]) -> Self:
        gates = tuple(map(self.gate, shape.children))
        return replace(super().pruned(shape, values), gates=gates, is_sum=False)

    def with_gate(self, node: int, gate: Gate) -> Self:
        """Give one node another gate. Others that asked the same question go on asking it."""
        pairs = zip(self.shape.children, self.gates, strict=True)
        gates = tuple(gate if number == node else own for number, own in pairs)
        return replace(self, gates=gates, is_sum=False)

    def with_questions(self, change: Callable[[Gate], Gate]) -> Self:
        changed = {gate: change(gate) for gate in self.questions}
        return replace(self, gates=tuple(changed[gate] for gate in self.gates))

    def with_tables(self, new: Mapping[PointsTable, PointsTable]) -> Self:
        """Put each new table wherever its old one is read."""
        return self.with_questions(
            lambda gate: replace(gate, tables=tuple(new.get(old, old) for old in gate.tables))
        )

    def without_column(self, at: int, inputs: Inputs) -> Self:
        def frozen(gate: Gate) -> Gate:
            gone = [table for table in gate.tables if table.at == at]
            kept = tuple(table for table in gate.tables if table.at != at)
            means = [float(table.read(inputs.cells).mean()) for table in gone]
            # Whole points keep a restated cut as round as it was.
            points = sum(map(round, means)) if not self.is_exact else sum(means)
            return replace(gate.plus(points), tables=kept) if gone else gate

        moved = {table: table.after_dropping(at) for table in self.tables}
        return self.with_questions(frozen)._with_idle_sides_blended().with_tables(moved)

    def in_single_precision(self, unit: float) -> Self:
        top = float(np.abs(self.values).max()) if self.is_exact else 1.0
        values = (self.values / (top or 1)).astype(np.float32)
        return replace(self, values=values, curve=self.curve.scaled(unit * top, np.float32))

    def fingerprint(self, node: int) -> str:
        shape = self.shape
        below = list(shape.below(node))
        asked = [turn.node for turn in shape.routes[node]]
        asked += [at for at in below if not shape.is_leaf(at)]
        gates = [(gate.line, [t.plain for t in gate.tables]) for gate in map(self.gate, asked)]
        leaves = [shape.leaves.index(leaf) for leaf in shape.leaves_under(node)]
        text = repr((self.number, below, asked, gates, self.leaf_effects[leaves].tolist()))
        # The letter keeps a digest of digits from turning into a number in a CSV.
        return f"m{hashlib.sha256(text.encode()).hexdigest()[:12]}"

    def _with_idle_sides_blended(self) -> Self:
        """Where a gate reads nothing and both its sides ask alike, give each side their blend."""
        shape, values = self.shape, self.values.copy()
        for node, *sides in shape.nodes:
            gate = self.gate(node)
            yes, no = ([self._asked(at) for at in shape.below(side)] for side in sides)
            if self.is_exact and not gate.tables and yes == no:
                left, right = ([*map(shape.leaves.index, shape.leaves_under(s))] for s in sides)
                share = gate.share(np.zeros((1, 0)))
                blend = share * values[left] + (1 - share) * values[right]
                values[left] = values[right] = list(map(self.as_leaf, blend.tolist()))
        return replace(self, values=values)

    def _asked(self, position: int) -> Gate | None:
        return None if self.shape.is_leaf(position) else self.gate(position)
