"""Bring the JSON of runs and drafts in formats 1 and 2 to today's keys."""

from typing import Any

Saved = dict[str, Any]

_SCALE = ("base_score", "odds", "points_to_double", "label")


def upgraded_record(saved: Saved, table: Saved) -> Saved:
    """``table`` is the run's ``table.json``. The links that were given out go on working."""
    recipe: Saved = {
        key: saved[key] for key in ("target", "task", "without", "settings") if key in saved
    }
    recipe["reading"] = table.get("options", {})
    return saved | {"recipe": recipe, "is_shared": True}


def upgraded_edits(saved: Saved) -> Saved:
    """The card's scale was among the values that pages keep."""
    kept = dict(saved.get("kept", {}))
    if not kept.pop("scaling", False):
        return saved
    scale = {key: kept.pop(f"scaling-{key}") for key in _SCALE if f"scaling-{key}" in kept}
    return saved | {"kept": kept, "scaling": scale}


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
