"""The prior, the likelihood and the posterior of one quantity, over the same values."""

import numpy as np
import pandas as pd

from bayesmodels.analysis.draws import evaluate
from bayesmodels.analysis.fit import Fit
from bayesmodels.analysis.likelihood import MaximumLikelihood
from bayesmodels.analysis.pointwise import log_likelihood
from bayesmodels.analysis.priors import fixed_prior
from bayesmodels.analysis.summary import marginal_of
from bayesmodels.arrays import is_known
from bayesmodels.catalog import Family
from bayesmodels.inference.posterior import Tabulated

POINTS = 240
MOST_STATES = 40
WIDEST = 12
"""The view takes in the prior if that makes it at most this many times wider."""


def densities(fit: Fit, name: str, best: MaximumLikelihood) -> pd.DataFrame:
    """`value, posterior`, and `prior` and `likelihood` where they exist, for a quantity that is one number.

    `attrs["discrete"]` says that they are probabilities. The likelihood has the posterior's height, or if discrete its
    sum; an improper prior has an arbitrary height.
    """
    analysis, expr = fit.analysis, fit.analysis.reported[name][0]
    draws = evaluate(analysis.layout, fit.result.values, expr)[:, 0]
    draws = draws[np.isfinite(draws)]
    with np.errstate(all="ignore"):
        prior, marginal = fixed_prior(analysis, name), marginal_of(analysis, fit.result, name, expr)
        states = np.unique(draws)
        if len(states) <= MOST_STATES or (np.all(states == np.floor(states)) and np.ptp(states) < 300):
            table = _of_states(fit, name, draws, prior, marginal)
        else:
            table = _of_values(fit, name, draws, prior, marginal, best)
    return table


def _of_states(fit: Fit, name: str, draws: np.ndarray, prior: Family | None, marginal: Family | None) -> pd.DataFrame:
    values, counts = np.unique(draws, return_counts=True)
    chances = pd.Series(counts / len(draws), values)
    if isinstance(marginal, Tabulated) and marginal.discrete:
        exact = pd.Series(np.diff(marginal.cdf[:, 0], prepend=0)).groupby(marginal.points[:, 0]).sum()
        chances = exact if len(exact) <= MOST_STATES else exact[values[0] : values[-1]]
    table = chances.rename_axis("value").reset_index(name="posterior")
    values = table["value"].to_numpy()
    if prior and prior.discrete and name in fit.analysis.fitted:
        table["prior"] = np.exp(np.ravel(prior.log_density(values)))
        if fit.analysis.fitted == [name]:
            logs = log_likelihood(fit.analysis, {name: values[:, None]})
            table["likelihood"] = np.exp(logs - np.logaddexp.reduce(logs))
    table.attrs["discrete"] = True
    return table


def _of_values(
    fit: Fit, name: str, draws: np.ndarray, prior: Family | None, marginal: Family | None, best: MaximumLikelihood
) -> pd.DataFrame:
    law = fit.analysis.priors.get(name)
    bounds = np.hstack(law.bounds()) if law and is_known(*law.bounds()) else np.array([-np.inf, np.inf])
    low, first, third, high = np.quantile(draws, [0.001, 0.25, 0.75, 0.999])
    low, high = max(low, first - 8 * (third - first)), min(high, third + 8 * (third - first))
    near = np.clip([low - 0.15 * (high - low), high + 0.15 * (high - low)], *bounds)
    prior = prior if prior and name in fit.analysis.fitted and not prior.discrete else None
    ends = list(near)
    if name in best.table.index:
        lower, upper = best.table.loc[name, ["lower", "upper"]]
        ends += [x for x in (lower, upper) if abs(x - near.mean()) < 3 * WIDEST * np.ptp(near)]
    if prior and prior.proper and prior.name not in ("ZeroInflated", "Hurdle"):
        wider = [*ends, *np.ravel(prior.quantile(np.array([0.01, 0.99])))]
        ends = wider if np.ptp(wider) < WIDEST * np.ptp(near) / 3 else ends
    # The midpoints of cells, since a density may be infinite on a bound.
    edges = np.unique(np.r_[np.linspace(*near, POINTS), np.linspace(min(ends), max(ends), POINTS // 2)])
    x = (edges[1:] + edges[:-1]) / 2
    if isinstance(marginal, Tabulated) or not marginal:
        posterior = smoothed(draws, x, near, bounds)
    else:
        posterior = np.exp(np.ravel(marginal.log_density(x)))
    table = pd.DataFrame({"value": x, "posterior": posterior})
    if prior:
        heights = np.exp(np.ravel(prior.log_density(x)) + np.zeros(len(x)))
        table["prior"] = heights if prior.proper else 0.1 * posterior.max() * heights / heights.max()
    if name in best.curves:
        logs = best.curves[name](x)
        table["likelihood"] = posterior.max() * np.exp(logs - logs.max())
    table.attrs["discrete"] = False
    return table


def smoothed(draws: np.ndarray, x: np.ndarray, span: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """A Gaussian kernel estimate at `x` from the draws within `span`, reflected at the `bounds`."""
    counts, edges = np.histogram(draws, 400, tuple(span))
    centres = (edges[1:] + edges[:-1]) / 2
    # The narrowest third of the draws gives a scale that separate peaks do not inflate; for a Normal it is the sd.
    ordered, third = np.sort(draws), len(draws) // 3
    scale = min(draws.std(), 1.5 * (ordered[third:] - ordered[:-third]).min() / 0.861)
    width = max(1.2 * scale * len(draws) ** -0.2, edges[1] - edges[0])
    images = [centres, *(2 * bound - centres for bound in bounds if np.isfinite(bound))]
    kernels = sum(np.exp(-0.5 * ((x[:, None] - image) / width) ** 2) for image in images)
    return np.where(
        (x >= bounds[0]) & (x <= bounds[1]), kernels @ counts / (len(draws) * width * (2 * np.pi) ** 0.5), 0
    )


def prior_density(law: Family) -> pd.DataFrame:
    """`value, density` over all but the far tails of a proper law. `attrs["discrete"]` says that they are probabilities."""
    with np.errstate(all="ignore"):
        draws = np.ravel(law.draw(np.random.default_rng(0), (20_000,)))
        low, first, third, high = np.quantile(draws, [0.0005, 0.25, 0.75, 0.9995], method="nearest")
        if third > first:
            low, high = max(low, first - 12 * (third - first)), min(high, third + 12 * (third - first))
        if not law.discrete:
            x = low + (high - low) * (np.arange(POINTS) + 0.5) / POINTS
        else:
            x = np.unique(np.linspace(low, high, POINTS).round() if law.support.whole else draws)
        table = pd.DataFrame({"value": x, "density": np.exp(np.ravel(law.log_density(x)))})
    table.attrs["discrete"] = law.discrete
    return table
