"""The classifier.

Shapes: N rows, K latents (one for two classes, else one per class).
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, logsumexp, ndtri, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ntk_core._typing import Floats
from ntk_core.chunks.base import Chunks
from ntk_core.chunks.local import InMemory
from ntk_core.errors import InputError
from ntk_core.estimators.base import NeuralTreeModel, check_level
from ntk_core.estimators.close_calls import margins
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.estimators.outcomes import Classes, Outcomes
from ntk_core.estimators.policy import Adverse, Policy
from ntk_core.estimators.referrals import Band, ByInterval, Referrals, check_share
from ntk_core.estimators.scaling import Scaling
from ntk_core.gp.card_posterior import CardPosterior
from ntk_core.gp.links import Link, link_of_classes
from ntk_core.metrics.rows import Rows
from ntk_core.metrics.scores import LEVEL
from ntk_core.metrics.splits import sample_positions
from ntk_core.tables.levels import known_spellings, label_text
from ntk_core.training.progress import Listener
from ntk_core.training.task import FitResult
from ntk_core.wording import listed, quoted

_MOST_MEASURED = 20_000


class NeuralTreeClassifier(ClassifierMixin, NeuralTreeModel):
    """Soft decision trees with GP curves and approximate intervals, for two or more classes.

    Only "paper" is trained as one Gaussian process, and it has an additive head. "accurate"
    stacks such GPs with boosted trees and a ridge regression. docs/method.md has the details.

    Args:
        preset: "readable" (a few trees of three columns each, and one-column terms),
            "scorecard" (terms alone), "accurate" (an ensemble of dense forests) or "paper".
        n_trees: Trees per forest. None takes the preset's, as for the next two.
        depth: The most decisions on the way to a leaf.
        feature_rate: The share of the columns that each tree may use.
        hidden: Layer widths of a node's network. ``()`` gives linear nodes.
        base_kernel: "rbf", "matern" or "rq": the kernel on each tree's output.
        scaling: For a "scorecard" of two classes: train it in bands, each with whole points on
            this `Scaling`. `predict_points` then gives the score.
        max_terms: The most terms on the card. Trees read only those terms' columns.
        min_rows: The fewest training rows under an entry that gets points.
        bands: By column, the edges of its bands. An edge belongs to the band above it.
        class_weight: "balanced", or a weight for each class. It shifts the probabilities; to
            act on unequal costs and keep them calibrated, set a cut-off.
        monotonic_cst: By column, 1 where higher values may never lower the probability of
            ``classes_[1]``, and -1 where they may never raise it. For "readable" and
            "scorecard", with two classes or a number.
        level_order: By column, all its labels from the lowest to the highest. A direction on
            labels needs this, or an ordered ``Categorical``.
        special_values: By column, the numbers or dates that are codes and not amounts. An empty
            list says that there is none. In the other columns, likely codes are found.
        protected: Columns that the model never reads, and that reports compare groups by.
        split_by_time: A column of dates. Training then checks itself on whole periods, and
            `hold_out`, cross-validation and tuning test on later rows. The model never reads it.
        split_by_group: Likewise, a column such as the customer, whose groups are never divided.
        weight_column: A column of weights that undo sampling. It serves as ``sample_weight``
            wherever a table has it, and the model never reads it.
        count_column: Likewise, a column that says how many cases each row stands for.
        random_state: The same seed gives the same model.
        n_jobs: Threads for a card's passes over a long table, or processes for an ensemble's
            members, as in joblib. The model does not depend on it.
        device: Where to train: "cpu", a PyTorch device such as "cuda", or "auto" for a GPU
            where there is one. Prediction runs on the CPU.

    Attributes:
        classes_: The labels, sorted.
        set_aside_: Why each unused column (an id, free text, a constant) was left out.
        contradicted_: The columns whose direction the training rows go against.
        twins_: For such a column, any other that goes with it so closely as to be the cause.
        found_signal_: False where nothing beat the base rate, which is then the prediction.
    """

    classes_: np.ndarray
    cutoff_: Cutoff | None
    referrals_: Referrals
    adverse_: Adverse | None
    class_rows_: tuple[int, ...] = ()

    def __init__(
        self,
        preset: str = "readable",
        *,
        n_trees: int | None = None,
        depth: int | None = None,
        feature_rate: float | None = None,
        hidden: Sequence[int] = (),
        base_kernel: str = "rbf",
        scaling: Scaling | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        max_terms: int | None = None,
        min_rows: int | None = None,
        bands: Mapping[Any, Sequence[Any]] | None = None,
        monotonic_cst: Mapping[Any, int] | Sequence[int] | None = None,
        level_order: Mapping[Any, Sequence[Any]] | None = None,
        special_values: Mapping[Any, Sequence[Any]] | None = None,
        protected: Sequence[str] = (),
        split_by_time: str | None = None,
        split_by_group: str | None = None,
        weight_column: str | None = None,
        count_column: str | None = None,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        super().__init__(
            preset,
            n_trees=n_trees,
            depth=depth,
            feature_rate=feature_rate,
            hidden=hidden,
            base_kernel=base_kernel,
            max_terms=max_terms,
            min_rows=min_rows,
            bands=bands,
            monotonic_cst=monotonic_cst,
            level_order=level_order,
            special_values=special_values,
            protected=protected,
            split_by_time=split_by_time,
            split_by_group=split_by_group,
            weight_column=weight_column,
            count_column=count_column,
            random_state=random_state,
            n_jobs=n_jobs,
            device=device,
        )
        self.scaling = scaling
        self.class_weight = class_weight

    def check_settings(self, features: int = 1) -> None:
        super().check_settings(features)
        if self.scaling is None:
            return
        if not isinstance(self.scaling, Scaling):
            raise InputError(f"scaling is {self.scaling!r}. Give one such as Scaling(600, 50, 20).")
        if self.preset != "scorecard":
            raise InputError(
                f"Only a scorecard has whole points, and the preset is {quoted(self.preset)}. "
                'Choose "scorecard", or leave the scale out.'
            )
        if self.class_weight is not None:
            raise InputError(
                "class_weight shifts the odds, so a score would not mean the odds that its scale "
                "states. Leave it out, and set a cut-off from the costs of the errors."
            )

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, progress: Listener | None = None
    ) -> Self:
        """Learn from a frame or array. ``progress`` is called with a `Progress` now and then.

        For "readable" and "scorecard", the rows of a Dask frame stay on its workers.
        """
        return self._fit(X, y, sample_weight, progress)

    def predict(self, X: Any) -> np.ndarray:
        """Return the likeliest class, or follow the model's cut-off where it has one."""
        chosen = self.decide(self.predict_proba(X))
        return self.classes_[chosen]

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability, (N, classes), at the latents' posterior mean."""
        return self.response(self.latent_mean(self.read_cells(X)))

    def predict_points(self, X: Any) -> NDArray[np.int64]:
        """Return each row's score, (N,): the starting points plus those of every term."""
        cells = self.read_cells(X)
        if self.gp_.scale is None:
            raise InputError(
                "This model has no whole points. Train one with "
                'NeuralTreeClassifier("scorecard", scaling=Scaling()).'
            )
        return self.latent_mean(cells)[:, 0].astype(np.int64)

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """Return a lower and an upper bound on each probability, (N, classes, 2)."""
        check_level(level)
        cells = self.read_cells(X)
        return self.bounds(self.latent_mean(cells), self.latent_variance(cells), level)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy, by the weights given or else those in the model's column."""
        return super().score(X, y, self.weights_of(self.as_table(X), sample_weight).values)

    def with_cutoff(self, cutoff: Cutoff | float | None) -> Self:
        """Return a copy that decides by ``cutoff``. Any band of referrals moves with it.

        A number is a probability of ``classes_[1]``. On a scale, a whole number is the lowest
        score that gets the favoured class.
        """
        check_is_fitted(self)
        if not isinstance(cutoff, Cutoff | None):
            if isinstance(cutoff, bool) or not isinstance(cutoff, Real):
                raise InputError(f"The cut-off is {cutoff!r}. Give a number or a Cutoff.")
            cutoff = Cutoff.typed(float(cutoff), 1, self.gp_)
        if cutoff is not None and not 0 <= cutoff.positive < len(self.classes_):
            raise InputError("The cut-off is for a class that this model lacks. Set a new one.")
        other = copy(self)
        other.cutoff_ = cutoff
        other.follow_changes()
        return other

    def with_referrals(self, share: float | None, X: Any = None, sample_weight: Any = None) -> Self:
        """Return a copy that refers to a person the rows in a band around the cut-off.

        The band takes about this share of rows like ``X``, and follows any later cut-off,
        correction or merge. 0 refers nobody, and so does None, which is the default.
        """
        return self.referring(share, X, sample_weight, by_interval=False)

    def referring(
        self, share: float | None, X: Any, sample_weight: Any, *, by_interval: bool
    ) -> Self:
        """Likewise, or by the rule that a share in a file or run of format 2 was set under."""
        check_is_fitted(self)
        other = copy(self)
        if share is None:
            other.referrals_ = ByInterval() if by_interval else Band()
            return other
        check_share(share)
        if not share:
            other.referrals_ = ByInterval(0.0, 0.0) if by_interval else Band(0.0)
            return other
        if X is None or not len(frame := self.as_table(X)):
            raise InputError(
                "A share to refer is measured on rows. Give some, best the training rows."
            )
        positions = sample_positions(len(frame), _MOST_MEASURED)
        rows = frame.iloc[positions]
        weights = self.weights_of(frame, sample_weight).values[positions]
        if by_interval:
            found = margins(
                self.predict_proba(rows), self.predict_interval(rows, LEVEL), self.cutoff_
            )
            other.referrals_ = ByInterval.measured(float(share), found, weights)
        else:
            other.referrals_ = Band.measured(float(share), self, self.read_cells(rows), weights)
        return other

    def follow_changes(self) -> None:
        self.referrals_ = self.referrals_.following(self)

    def with_adverse_class(
        self, label: object, codes: Mapping[str, Sequence[str]] | None = None
    ) -> Self:
        """Return a copy that gives reasons to the rows of this class, or with None to no rows.

        Args:
            codes: By column, a code, a wording and perhaps a wording for a gap or a special
                code, beside any that the model has already.
        """
        check_is_fitted(self)
        adverse = (self.adverse_ or Adverse(0)).worded(codes or {}, self.as_trained.encoder_.names)
        other = copy(self)
        other.adverse_ = (
            None if label is None else replace(adverse, position=self.class_position(label))
        )
        return other

    @property
    def policy(self) -> Policy:
        """What the ``with_`` methods have set. Every column's reason code is spelled out."""
        # Dropping a column must not renumber the others' codes.
        adverse = self.adverse_ and self.adverse_.numbered(self.as_trained.encoder_.names)
        classes = tuple(map(label_text, self.classes_))
        share = self.referrals_.share
        by_interval = isinstance(self.referrals_, ByInterval)
        return Policy(self.target_name_, classes, self.cutoff_, share, adverse, by_interval)

    @property
    def is_scorecard(self) -> bool:
        """Whether one score, a sum of terms, decides. Reasons are then the points lost.

        One of format 2 keeps the reasons that it was signed with.
        """
        gp = self.gp_
        is_card = isinstance(gp.posterior, CardPosterior)
        return is_card and gp.n_latents == 1 and bool(gp.terms) and not gp.trees

    def class_position(self, label: object) -> int:
        """Return a class's place in ``classes_``, however its case and spacing were typed."""
        names = [label_text(known) for known in self.classes_]
        (found,) = known_spellings([label_text(label)], names)
        if found not in names:
            raise InputError(
                f"The model has no class {quoted(label)}. Choose from {listed(names, 10)}."
            )
        return names.index(found)

    @property
    def link(self) -> Link:
        return self.gp_.scale or link_of_classes(self.gp_.n_latents)

    def decide(self, probabilities: Floats) -> NDArray[np.intp]:
        """Map (..., classes) probabilities to positions in ``classes_``."""
        if self.cutoff_ is None:
            return probabilities.argmax(-1)
        scores = probabilities.copy()
        reached = probabilities[..., self.cutoff_.positive] >= self.cutoff_.threshold
        scores[..., self.cutoff_.positive] = np.where(reached, np.inf, -np.inf)
        return scores.argmax(-1)

    def bounds(self, mean: Floats, variance: Floats, level: float) -> Floats:
        """Treat each class's log-odds against the rest as normal, by the delta method."""
        if mean.shape[1] == 1:
            second, spread = self.gp_.log_odds(mean), variance * self.gp_.slope**2
            odds, doubt = np.hstack([-second, second]), np.hstack([spread, spread])
        else:
            odds, doubt = mean.copy(), variance.copy()
            for k in range(mean.shape[1]):
                rest = np.delete(mean, k, axis=1)
                odds[:, k] -= logsumexp(rest, axis=1)
                doubt[:, k] += (softmax(rest, axis=1) ** 2 * np.delete(variance, k, axis=1)).sum(1)
        reach = ndtri((1 + level) / 2) * np.sqrt(doubt)
        # Rounding must not leave a probability outside its own bounds.
        point = self.response(mean)
        low, high = np.minimum(expit(odds - reach), point), np.maximum(expit(odds + reach), point)
        return np.stack([low, high], axis=-1)

    def _outcomes(self, rows: Chunks[Rows], name: str) -> Classes:
        classes = Classes.of(rows, self.class_weight)
        if self.scaling is None:
            return classes
        link = self.scaling.link([*map(label_text, classes.labels)], classes.weights)
        return replace(classes, links=(link,))

    def _outcomes_again(self, rows: Rows) -> Classes:
        found = rows.y[rows.weights.values > 0].unique()
        if (
            len(found) != len(self.classes_)
            or (pd.Index(self.classes_).get_indexer(found) < 0).any()
        ):
            raise InputError(
                f"The outcomes are {listed(found)}, where training had "
                f"{listed(self.classes_)}. Pass the training rows."
            )
        return Classes.of(InMemory([rows.weighted]), self.class_weight)

    def _keep_outcomes(self, outcomes: Outcomes, fit: FitResult) -> None:
        assert isinstance(outcomes, Classes)
        self.classes_, self.class_rows_ = outcomes.labels, outcomes.cases
        self.cutoff_, self.referrals_, self.adverse_ = None, Band(), None
