"""Finds predictors whose blanks follow an outcome. They fit rightly, but their known cells are no fair sample."""

import numpy as np

from bayesmodels.model.columns import As, Use
from bayesmodels.model.model import Model

CLEAR = 2.5
"""In standard errors of a correlation."""


def selected_predictors(model: Model) -> list[str]:
    gaps = [name for name in model.outcomes if name in model.columns.gaps]
    return [name for name in gaps if any(_follows(model, name, other) for other in model.outcomes if other not in gaps)]


def _follows(model: Model, predictor: str, outcome: str) -> bool:
    factor = model.likelihood(outcome)
    is_blank, values = factor.plate.values(Use(predictor, As.GAP)) >= 0, factor.observed
    if not np.isfinite(values).all() or np.ptp(values) == 0 or is_blank.all() or not is_blank.any():
        return False
    return bool(abs(np.corrcoef(is_blank, values)[0, 1]) * np.sqrt(len(values)) > CLEAR)
