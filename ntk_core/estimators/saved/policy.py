"""The saved form of a classifier's referrals and adverse class."""

from __future__ import annotations

from typing import Any

import numpy as np

from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.policy import Adverse
from ntk_core.estimators.referrals import Band, ByInterval
from ntk_core.estimators.saved.dense import Arrays

_SAMPLE, _MADE_UP = "referral_sample", "referral_made_up"


def least_format(model: NeuralTreeClassifier) -> int:
    """Return the earliest format that can hold the model's policy."""
    adverse = model.adverse_
    if isinstance(model.referrals_, Band) or (adverse is not None and adverse.gap_wordings):
        return 3
    return 1 if adverse is None and model.referrals_.share is None else 2


def write_policy(model: NeuralTreeClassifier, version: int) -> tuple[dict[str, Any], Arrays]:
    saved: dict[str, Any] = {}
    arrays: Arrays = {}
    if isinstance(rule := model.referrals_, Band):
        saved["band"] = {"share": rule.share, "ends": rule.ends, "lead": rule.lead}
        saved["band"]["is_estimate"] = rule.is_estimate
        arrays = {_SAMPLE: rule.sample, _MADE_UP: rule.made_up} if rule.share else {}
    elif rule.share is not None:
        saved["referrals"] = {"margin": rule.margin, "share": rule.share}
    if (adverse := model.adverse_) is not None:
        saved["adverse"] = {"position": adverse.position, "codes": adverse.codes}
        if version >= 3:
            saved["adverse"]["gap_wordings"] = adverse.gap_wordings
    return saved, arrays


def read_policy(model: NeuralTreeClassifier, saved: dict[str, Any], arrays: Arrays) -> None:
    model.referrals_, model.adverse_ = ByInterval(), None
    if band := saved.get("band"):
        ends = band["ends"] and (float(band["ends"][0]), float(band["ends"][1]))
        samples = [
            arrays[key] if band["share"] else np.zeros((0, 0)) for key in (_SAMPLE, _MADE_UP)
        ]
        lead, is_estimate = float(band["lead"]), band["is_estimate"]
        model.referrals_ = Band(band["share"], ends, lead, samples[0], samples[1], is_estimate)
    elif rule := saved.get("referrals"):
        model.referrals_ = ByInterval(float(rule["margin"]), float(rule["share"]))
    if adverse := saved.get("adverse"):
        position = range(len(model.classes_))[adverse["position"]]
        codes = {name: (code, wording) for name, (code, wording) in adverse["codes"].items()}
        model.adverse_ = Adverse(position, codes, adverse.get("gap_wordings", {}))
