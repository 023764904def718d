"""Finds surveys in which what was seen decided the visits. They fit rightly, but the same rows are no repeat."""

import numpy as np

from bayesmodels.data.dataset import is_constant_within
from bayesmodels.frontend.checks import all_at
from bayesmodels.model.model import Model
from bayesmodels.results.draws import evaluate

CHANCE = 1e-3
"""That visits which were planned in advance would line up so well with the detections."""
STRATA, EXPLAINED_WITHIN = 6, 2
"""The classes into which a predictor is cut, and the sds by which an overlap may then pass what is expected."""


def stopped_outcomes(model: Model) -> list[str]:
    return [name for name in model.outcomes if _follows_detections(model, name)]


def _follows_detections(model: Model, name: str) -> bool:
    """A removal design stops at the first detection, and a conditional one goes on only after it."""
    factor = model.likelihood(name)
    if not (finest := factor.finest_of(model.hidden_states)) or np.min(factor.observed) < 0:
        return False
    _, firsts, sites = np.unique(factor.positions(finest), return_index=True, return_inverse=True)
    visits, detections = np.bincount(sites, _trials(model, name)), np.bincount(sites, factor.observed)
    is_seen, is_short, is_shortest = detections > 0, visits < visits.max(), visits == visits.min()
    if not (is_short.any() and is_seen.any()):
        return False
    hits = np.minimum(detections, visits).sum() / visits.sum()
    if not is_seen[is_shortest].any() and (1 - hits) ** np.sum(is_shortest) < CHANCE:
        return True
    # With planned visits, fewer would find less, unless they were planned for the better habitat.
    if is_seen[is_short].mean() <= is_seen.mean() or not _overlap_beyond_chance(is_short, is_seen):
        return False
    uses = {use for own in model.ancestors(factor.law.unknowns) for use in model.unknowns[own].law.uses}
    predictors = (factor.plate.values(use) for use in sorted(uses) if model.columns.has(use))
    habitats = (values[firsts] for values in predictors if is_constant_within(values, sites))
    return not any(_is_explained_by(habitat, is_short, is_seen) for habitat in habitats)


def _is_explained_by(predictor: np.ndarray, one: np.ndarray, other: np.ndarray) -> bool:
    """Whether the two overlap as chance would have it within its classes (Mantel and Haenszel 1959)."""
    if len(np.unique(predictor)) > STRATA:
        predictor = np.searchsorted(np.quantile(predictor, np.arange(1, STRATA) / STRATA), predictor)
    strata = np.unique(predictor, return_inverse=True)[1]
    size, ones, others = (np.bincount(strata, weights) for weights in (None, one, other))
    variance = np.sum(ones * others * (size - ones) * (size - others) / (size**2 * np.maximum(size - 1, 1)))
    return bool(np.sum(one & other) - np.sum(ones * others / size) <= EXPLAINED_WITHIN * np.sqrt(variance) + 1 / 2)


def _trials(model: Model, name: str) -> np.ndarray:
    """In each row: those of a Binomial with its site occupied, and otherwise 1."""
    ones, plate = all_at(model, 1.0), model.plate_of(name)
    with np.errstate(all="ignore"):
        most = evaluate(model, ones, model.outcomes[name].law.uncensored, plate, then=lambda law: law.bounds()[1])[0]
    return np.where(np.isfinite(most), most, 1.0)


def _overlap_beyond_chance(one: np.ndarray, other: np.ndarray) -> bool:
    from scipy.stats import hypergeom  # slow to import, and seldom reached

    return bool(hypergeom.sf(np.sum(one & other) - 1, len(one), one.sum(), other.sum()) < CHANCE)
