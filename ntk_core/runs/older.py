"""Bring the JSON of runs and drafts in formats 1 and 2 to today's keys."""

from typing import Any

Saved = dict[str, Any]

PRINTED_SCALE = "printed-scale"
"""The key under which a run keeps a scale that its card was once printed on."""

_SCALE = ("base_score", "odds", "points_to_double", "label")


def upgraded_record(saved: Saved, table: Saved) -> Saved:
    """``table`` is the run's ``table.json``. The links that were given out go on working."""
    recipe: Saved = {
        key: saved[key] for key in ("target", "task", "without", "settings") if key in saved
    }
    recipe["reading"] = table.get("options", {})
    return saved | {"recipe": recipe, "is_shared": True}


def upgraded_edits(saved: Saved) -> Saved:
    """A share to refer went by the intervals, and a scale was only printed.

    That scale stays with the run, where the Overview page offers to train on it.
    """
    if "by_interval" in saved:
        return saved
    kept = dict(saved.get("kept", {}))
    if kept.pop("scaling", False):
        keys = (key for key in _SCALE if f"scaling-{key}" in kept)
        kept[PRINTED_SCALE] = {key: kept.pop(f"scaling-{key}") for key in keys}
    upgraded = {"kept": kept, "by_interval": saved.get("referral_share") is not None}
    if saved.get("adverse"):
        upgraded["adverse"] = saved["adverse"] | {"gap_wordings": {}}
    return saved | upgraded


def upgraded_draft(saved: Saved) -> Saved:
    if "recipe" in saved:
        return saved
    split = saved.get("validation", {})
    settings = {
        "preset": "readable",
        "random_state": 0,
        "protected": saved.get("protected"),
        "split_by_time": split.get("time"),
        "split_by_group": split.get("group"),
    }
    recipe: Saved = {key: saved[key] for key in ("target", "task", "without") if key in saved}
    recipe["reading"] = saved.get("options", {})
    recipe["settings"] = {key: value for key, value in settings.items() if value not in (None, [])}
    return saved | {"recipe": recipe}
