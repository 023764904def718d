"""The worth of each action in a decision."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bayesmodels.catalog.numerics import ROUNDING_OF_ARITHMETIC
from bayesmodels.inference.diagnostics import mean_error
from bayesmodels.inference.posterior import Posterior
from bayesmodels.model.expr import Expr
from bayesmodels.model.model import Model
from bayesmodels.model.variables import Quantity
from bayesmodels.results.draws import evaluate_together
from bayesmodels.results.tails import lacks_mean

FIELDS = ("expected_utility", "expected_loss", "p_best", "mcse", "mcse_loss", "mcse_p_best")
CLEAR = 2
"""A lead of this many Monte Carlo errors is not put down to the draws."""

type Worths = dict[str, dict[str, float]]
"""By action, its `FIELDS`."""


def decide(model: Model, actions: Mapping[str, Expr], posterior: Posterior, seed: int) -> Worths:
    """Each action's expected utility, its expected loss against the best in hindsight, and its chance of being best."""
    if not actions:
        return {}
    shares = None if any(expr.is_random for expr in actions.values()) else posterior.state_weights
    values = posterior.draws if shares is None else posterior.states
    utilities = evaluate_together(model, values, [Quantity(expr, model.single) for expr in actions.values()], seed)
    weights = np.full(len(utilities), 1 / len(utilities)) if shares is None else shares
    utilities, weights = _with_ties_restored(utilities[weights > 0]), weights[weights > 0]
    losses = utilities.max(axis=1, keepdims=True) - utilities
    is_best = (losses == 0) / np.maximum((losses == 0).sum(axis=1, keepdims=True), 1)
    if shares is not None or len(utilities) == 1:
        errors = np.zeros((3, len(actions)))
    else:
        errors = np.array([mean_error(draws, posterior.chains) for draws in (utilities, losses, is_best)])
        if errors[0].any():  # that an action was best in no draw, or in all, does not make it certain
            errors[2] = np.maximum(errors[2], 1 / len(utilities))
    with np.errstate(all="ignore"):
        lacking = [lacks_mean(model, posterior, expr, model.single).any() for expr in actions.values()]
    expected = np.where(lacking, np.nan, weights @ utilities)
    columns = zip(expected, np.where(any(lacking), np.nan, weights @ losses), weights @ is_best, *errors)
    return {action: dict(zip(FIELDS, map(float, row))) for action, row in zip(actions, columns)}


def _with_ties_restored(utilities: np.ndarray) -> np.ndarray:
    """As between 0.1 * 3 - 0.3 and 0, which rounding would settle."""
    best, sizes = utilities.max(axis=1, keepdims=True), np.abs(np.nan_to_num(utilities, posinf=0, neginf=0))
    size = sizes.max(axis=1, keepdims=True) + np.median(sizes, axis=0).max()
    with np.errstate(invalid="ignore"):  # between two infinities
        return np.where(best - utilities < ROUNDING_OF_ARITHMETIC * size, best, utilities)


def decision_faults(worths: Worths) -> list[str]:
    return [
        f"The utility of `{action}` is not always a number, or its tails are so heavy that it has no mean."
        for action, worth in worths.items()
        if np.isnan(worth["expected_utility"])
    ]


def best_actions(worths: Worths) -> list[str]:
    """That with the highest expected utility, then any that the draws cannot tell from it. Empty if one has no mean."""
    table = pd.DataFrame.from_dict(worths, "index", columns=list(FIELDS)).astype(float)  # a record has null for NaN
    if table.empty or table["expected_utility"].isna().any():
        return []
    table = table.sort_values("expected_utility", ascending=False, kind="stable")
    # Losses differ as the utilities do, but are free of the noise that all the actions share.
    utilities, errors = table["expected_utility"], table["mcse_loss"].fillna(0)
    return list(table.index[utilities.iloc[0] - utilities <= CLEAR * np.hypot(errors, errors.iloc[0])])
