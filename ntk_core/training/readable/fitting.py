"""From rows to a finished `readable` or `scorecard` model.

Shapes: K latents.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.gp.card_posterior import CardPosterior
from ntk_core.gp.families import Family
from ntk_core.gp.points_scale import PointsScale
from ntk_core.training.progress import Creep, Listener, Stage
from ntk_core.training.readable.contenders import contenders, left_out_error
from ntk_core.training.readable.finishing import Finished, Finishing
from ntk_core.training.readable.noise import noise_variance
from ntk_core.training.readable.presets import banded_scorecard, readable, scorecard
from ntk_core.training.readable.problem import Census
from ntk_core.training.readable.search import Search
from ntk_core.training.readable.twins import twin_of
from ntk_core.training.task import FitResult, FitTask
from ntk_core.training.threads import one_thread

_MOST_UNPRINTED = 4.0


@one_thread()
def fit_readable(task: FitTask, listener: Listener | None) -> FitResult:
    creep = Creep(Stage(listener, "Finding the patterns"))
    searches = contenders(Census.of(task, task.shaping), task.links, creep)
    cards = {search: _card(search, task) for search in searches}
    search = searches[0]
    if searches[1:]:
        search = min(searches, key=lambda own: left_out_error(own, cards[own].gp))

    problem, names, card = search.problem, task.encoder.names, cards[search]
    gp = card.gp
    if gp.scale is not None and search.model.terms and not gp.terms:
        raise InputError(
            "On this scale every entry rounds to 0 points. Give more points to double the odds, "
            "such as 20."
        )
    if task.classifies and gp.tables:
        assert isinstance(gp.posterior, CardPosterior)
        unprinted = _unprinted_variance(card, search)
        gp = replace(gp, posterior=replace(gp.posterior, unprinted_variance=unprinted))
    noise = noise_variance(
        card, Finishing(problem, search.likelihood), search.model, search.freedom
    )
    twins = {
        names[at]: names[twin]
        for at in search.contradicted
        if (twin := twin_of(problem, at)) is not None
    }
    contradicted = tuple(names[at] for at in search.contradicted)
    family = link if isinstance(link := search.likelihood.link, Family) else None
    search.report(1.0, share=1.0)
    return FitResult(gp, task.encoder, noise, None, contradicted, twins, family)


def _card(search: Search, task: FitTask) -> Finished:
    leading = []
    if isinstance(search.likelihood.link, PointsScale):
        banded_scorecard(search)
    elif task.settings.preset == "scorecard":
        scorecard(search)
    else:
        leading = readable(search, task.settings.size)
    search.report(0.9, share=0.5)
    return Finishing(search.problem, search.likelihood).parts(search.model, leading)


def _unprinted_variance(card: Finished, search: Search) -> Floats:
    """Return the posterior variance, (K,), of the parts of the GP that the card leaves out.

    Those are the knots and terms that did not earn their place, and the pairs without a tree.
    A number's intervals need none, since its noise holds them.
    """
    unit = search.problem.unit
    # Averaged by curvature, a posterior's variance is its effective parameters over the curvature.
    whole = (search.freedom / search.latents + 1) / card.curvature
    left_out = np.clip(whole - card.doubt / unit**2, 0, _MOST_UNPRINTED)
    return (left_out + search.pairs().pooled_variance()) * unit**2
