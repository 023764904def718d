"""Finds surveys in which what was seen decided the visits. They fit rightly, but the same rows are no repeat."""

import numpy as np

from bayesmodels.frontend.checks import all_at
from bayesmodels.model.model import Model
from bayesmodels.results.draws import evaluate

CHANCE = 1e-3
"""That visits which were planned in advance would line up so well with the detections."""


def stopped_outcomes(model: Model) -> list[str]:
    return [name for name in model.outcomes if _follows_detections(model, name)]


def _follows_detections(model: Model, name: str) -> bool:
    """A removal design stops at the first detection, and a conditional one goes on only after it."""
    factor = model.likelihood(name)
    if not (finest := factor.finest_of(model.hidden_states)):
        return False
    sites = np.unique(factor.positions(finest), return_inverse=True)[1]
    visits, detections = np.bincount(sites, _trials(model, name)), np.bincount(sites, factor.observed)
    is_seen, is_short, is_shortest = detections > 0, visits < visits.max(), visits == visits.min()
    if not (is_short.any() and is_seen.any()):
        return False
    hits = np.minimum(detections, visits).sum() / visits.sum()
    if not is_seen[is_shortest].any() and (1 - hits) ** np.sum(is_shortest) < CHANCE:
        return True
    # With planned visits, fewer would find less.
    return bool(is_seen[is_short].mean() > is_seen.mean()) and _overlap_beyond_chance(is_short, is_seen)


def _trials(model: Model, name: str) -> np.ndarray:
    """In each row: those of a Binomial with its site occupied, and otherwise 1."""
    ones, plate = all_at(model, 1.0), model.plate_of(name)
    with np.errstate(all="ignore"):
        most = evaluate(model, ones, model.outcomes[name].law.uncensored, plate, then=lambda law: law.bounds()[1])[0]
    return np.where(np.isfinite(most), most, 1.0)


def _overlap_beyond_chance(one: np.ndarray, other: np.ndarray) -> bool:
    from scipy.stats import hypergeom  # slow to import, and seldom reached

    return bool(hypergeom.sf(np.sum(one & other) - 1, len(one), one.sum(), other.sum()) < CHANCE)
