"""Holds a saved fit's model, which this release has resolved again, against the numbers that were saved with it."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesmodels.catalog.composite import Rescaled
from bayesmodels.config.schema import Config
from bayesmodels.errors import InputError
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.inference.posterior import Posterior
from bayesmodels.model.model import Model
from bayesmodels.results.draws import evaluate
from bayesmodels.results.pointwise import RowUnits, log_priors
from bayesmodels.system.versions import versions

if TYPE_CHECKING:
    import xarray as xr

MOST_ZEROS = 200
"""In a row, among draws whose median is not zero. Chance gives no such run; a lost disk block gives a longer one."""
DRAWS_COMPARED = 20
TOLERANCE = 1e-4
"""Log likelihoods are saved in single precision."""


def is_of_another_release(config: Config, fitted_with: dict[str, str]) -> bool:
    return config.is_restated or fitted_with["bayesmodels"] != versions()["bayesmodels"]


def as_fitted(analysis: Analysis, summary: pd.DataFrame) -> Analysis:
    """Reporting only what its summary has, which must be every unknown, with the same members in the same order."""
    model, shown = analysis.model, {}
    for name, key in model.shown.items():
        positions = summary.index.get_indexer_for(model.element_names(name))
        if positions.min() >= 0 and np.all(np.diff(positions) == 1):
            shown[name] = key
        elif name in model.unknowns:
            raise InputError(f"`{name}` had other levels.")
    return analysis if shown == model.shown else replace(analysis, model=replace(model, shown=shown))


def check_meaning(model: Model, result: Posterior, tree: "xr.DataTree") -> None:
    """At the first draws, each log likelihood, log prior and definition that was saved must come out as it did."""
    first = {name: draws[: min(DRAWS_COMPARED, result.size // result.chains)] for name, draws in result.values.items()}
    with np.errstate(all="ignore"):
        for name in model.outcomes:
            _check_likelihood(model, name, result, tree)
        for name in (name for name in model.fitted if _has(tree, "log_prior", name)):
            _compare(name, tree.children["log_prior"].dataset[name], log_priors(model, first, [name])[name])
        # Between its knots a function is drawn, so a definition that reads one need not come out the same.
        for name, quantity in model.reported.items() if not model.processes else ():
            if name not in first and _has(tree, "posterior", name):
                now = evaluate(model, first, quantity.expr, quantity.plate)
                _compare(name, tree.children["posterior"].dataset[name], now)


def _check_likelihood(model: Model, outcome: str, result: Posterior, tree: "xr.DataTree") -> None:
    """That of a large fit, or of rows that share a hidden state, was not saved. It can only be held to be finite."""
    is_saved = _has(tree, "log_likelihood", outcome)
    saved = tree.children["log_likelihood"].dataset[outcome] if is_saved else None
    positions = [0] if saved is None else saved["draw"].to_numpy()[:DRAWS_COMPARED]
    values = {name: draws[positions] for name, draws in result.values.items()}
    now = np.hstack(list(RowUnits(model.likelihood(outcome)).log_likelihood(values)))
    if saved is None:
        if not result.problems and not np.isfinite(now).all():
            raise _other_meaning(outcome)
        return
    if model.outcomes[outcome].law.family is Rescaled and saved.shape[-1] == now.shape[-1]:
        now = now - now[0] + saved[0, 0].to_numpy()  # censored rows had a Jacobian, which left the posterior as it is
    _compare(outcome, saved, now)


def _has(tree: "xr.DataTree", group: str, name: str) -> bool:
    return group in tree.children and name in tree.children[group].data_vars


def _compare(name: str, saved: "xr.DataArray", now: np.ndarray) -> None:
    then, now = saved[0, : len(now)].to_numpy().ravel(), now.ravel()
    if then.shape != now.shape or not np.allclose(then, now, TOLERANCE, TOLERANCE, equal_nan=True):
        raise _other_meaning(name)


def _other_meaning(name: str) -> InputError:
    return InputError(f"the statement for `{name}` meant something else then.")


def check_draws(model: Model, result: Posterior, summary: pd.DataFrame) -> None:
    """Format 1 has no checksum of its draws, but it has one of their summary."""
    names = summary.index.str.replace(r"(?s)\[.*", "", regex=True)
    for name, draws in result.values.items():
        rows = summary[names == name]
        if len(rows) != draws.shape[1] or name not in model.reported:
            continue
        is_exact = name in result.marginals or result.state_weights is not None or name not in model.fitted
        if is_exact or model.reported[name].period:  # its summary is not the draws' plain one
            seldom_zero = draws[:, rows["median"].abs().to_numpy() > np.finfo(float).tiny]
            gaps = np.diff(np.flatnonzero(seldom_zero), prepend=-1, append=seldom_zero.size)
            is_damaged = not result.problems and gaps.max() > MOST_ZEROS
        else:
            with np.errstate(all="ignore"):
                mean, sd = rows["mean"].to_numpy(), rows["sd"].to_numpy()
                tolerance = 1e-10 * (np.abs(mean) + sd)
                agrees = np.abs(draws.mean(axis=0, dtype=float) - mean) <= tolerance
                is_damaged = (np.isfinite(tolerance) & ~agrees).any()
        if is_damaged:
            raise ValueError(f"the draws of `{name}` do not match their summary")
