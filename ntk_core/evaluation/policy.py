"""Put a policy into force: on the model that it was set for, or on one trained after it."""

from dataclasses import replace

from ntk_core.decisions.verdicts import class_names
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.policy import Policy
from ntk_core.evaluation.cutoffs import cutoff_from_costs
from ntk_core.metrics.rows import Rows
from ntk_core.wording import joined, percent, quoted, threshold_text


def with_policy(model: Model, policy: Policy, rows: Rows) -> Model:
    """Referrals come last: their share is measured on ``rows``, under the cut-off."""
    if not isinstance(model, NeuralTreeClassifier):
        return model
    ruled = model.with_cutoff(policy.cutoff)
    ruled.adverse_ = policy.adverse
    return ruled.referring(
        policy.referral_share, rows.X, rows.weights, by_interval=policy.by_interval
    )


def with_share_measured(model: Model, rows: Rows) -> Model:
    """Measure any share to refer again, now that the cut-off or the model has changed."""
    if not isinstance(model, NeuralTreeClassifier) or not model.referrals_.share:
        return model
    return with_policy(model, replace(model.policy, adverse=model.adverse_), rows)


def with_inherited_policy(model: Model, policy: Policy, training: Rows) -> Model:
    """Give a new model an earlier one's policy, as far as it has the classes that this names."""
    if not isinstance(model, NeuralTreeClassifier) or not policy.classes:
        return model
    policy = policy.for_classes(class_names(model))
    if (cutoff := policy.cutoff) is not None and cutoff.costs is not None:
        label, X, y = policy.classes[cutoff.positive], training.X, training.y
        cutoff = cutoff_from_costs(model, label, *cutoff.costs, X, y, training.weights)
    adverse = policy.adverse and policy.adverse.numbered(model.encoder_.names)
    return with_policy(model, replace(policy, cutoff=cutoff, adverse=adverse), training)


def describe_policy(policy: Policy, is_scaled: bool) -> str:
    """Name the parts that are set, as in "the cut-off from costs and the share to refer (10%)"."""
    parts = []
    if (cutoff := policy.cutoff) is not None:
        by_hand = "at the same odds" if is_scaled else f"of {threshold_text(cutoff.threshold)}"
        parts.append(f"the cut-off {by_hand if cutoff.costs is None else 'from costs'}")
    if policy.referral_share:
        parts.append(f"the share to refer ({percent(policy.referral_share)})")
    if policy.adverse is not None:
        parts.append(f"the reason codes for {quoted(policy.classes[policy.adverse.position])}")
    return joined(parts)
