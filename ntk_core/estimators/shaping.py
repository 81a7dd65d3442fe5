"""Check how the analyst wants the card shaped: ``max_terms``, ``min_rows`` and ``bands``."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from ntk_core.errors import InputError
from ntk_core.features.columns import Column, NumberColumn
from ntk_core.features.encoder import Encoder
from ntk_core.training.settings import resolve_settings
from ntk_core.training.task import Shaping
from ntk_core.wording import joined, listed, quoted

SHAPING = ("max_terms", "min_rows", "bands")
MOST_EDGES = 100


def check_shaping(params: Mapping[str, Any]) -> None:
    """Refuse what could not hold on any table."""
    for name in ("max_terms", "min_rows"):
        value = params[name]
        is_count = isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1
        if not (value is None or is_count):
            raise InputError(f"{name} is {value!r}. Choose a whole number of 1 or more.")
    if not isinstance(params["bands"], Mapping | None):
        raise InputError('bands must map columns to their edges, as {"age": [25, 40]} does.')
    if params["max_terms"] and (banded := len(params["bands"] or ())) > params["max_terms"]:
        raise InputError(
            f"{banded} columns have bands, and the card may have only "
            f"{params['max_terms']} of their terms. Allow more terms, or take some bands off."
        )
    given = [name for name in SHAPING if params[name]]
    if given and not resolve_settings(dict(params)).is_readable:
        raise InputError(
            f'Only the presets "scorecard" and "readable", with linear nodes, have a card that '
            f"{joined(given)} can shape. Choose one of those, or leave that out."
        )


def shaping_of(params: Mapping[str, Any], encoder: Encoder, names: Sequence[Any]) -> Shaping:
    """Return the same for a table with these column ``names``."""
    bands = {str(name): edges for name, edges in (params["bands"] or {}).items()}
    if unknown := [name for name in bands if name not in names]:
        raise InputError(
            f"Bands are set for {listed(unknown)}, which the table does not have. "
            f"Its columns are {listed(names, 12)}."
        )
    places = {column.name: at for at, column in enumerate(encoder.inputs)}
    if unread := [name for name in bands if name not in places]:
        raise InputError(
            f"Bands are set for {listed(unread)}, which the model does not read. Take them off."
        )
    edges = {places[name]: _edges(encoder.columns[places[name]], bands[name]) for name in bands}
    return Shaping(params["max_terms"], params["min_rows"] or 0, edges)


def _edges(column: Column, given: Any) -> tuple[float, ...]:
    name = quoted(column.name)
    if not isinstance(column, NumberColumn):
        raise InputError(
            f"{name} holds labels, which have no bands. After training, regroup its levels."
        )
    values = list(given) if is_list_like(given) else [given]
    if not 1 <= len(values) <= MOST_EDGES:
        raise InputError(f"{name} has {len(values):,} band edges. Give 1 to {MOST_EDGES}.")
    edges = [_edge(column, value) for value in values]
    if codes := [value for value, edge in zip(values, edges, strict=True) if edge in column.codes]:
        raise InputError(
            f"{listed(codes)} is a special code of {name}, and has points of its own. Leave it "
            "out of the edges."
        )
    if (np.diff(edges) <= 0).any():
        raise InputError(
            f"The band edges of {name} are {joined(values, 12)}. List each once, lowest first."
        )
    return tuple(edges)


def _edge(column: NumberColumn, value: Any) -> float:
    try:
        edge = float(column.read(pd.Series([value], name=column.name))[0])
    except InputError:
        edge = np.nan
    if not np.isfinite(edge):
        example = "a date such as 2024-01-31" if column.kind == "date" else "a finite number"
        raise InputError(
            f"{quoted(value)} cannot be a band edge of {quoted(column.name)}. Give {example}."
        )
    return edge
