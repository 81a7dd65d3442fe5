"""The size of a forest that is yet to be trained."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ForestSize:
    """The fields mean what `NeuralForest`'s keywords do."""

    trees: int
    depth: int
    feature_rate: float = 1.0
    hidden: tuple[int, ...] = ()

    @property
    def nodes(self) -> int:
        return self.trees * (2**self.depth - 1)
