"""The posterior of a one-parameter model as the rows arrive."""

import numpy as np
import pandas as pd

from bayesmodels.records import frozen
from bayesmodels.results.fit import Fit
from bayesmodels.results.pointwise import units_of
from bayesmodels.results.priors import fixed_prior

MOST_ROWS = 2000
STAGES = 5


@frozen()
class Updating:
    name: str
    path: pd.DataFrame
    """`rows, median, lower, upper`, with an equal-tailed interval, from the first row at which there is a posterior."""
    stages: pd.DataFrame
    """The density, indexed by value, with a column for each of a few numbers of rows."""


def updating(fit: Fit) -> Updating | None:
    """None unless one continuous number is fitted to several rows of one outcome. It follows `MOST_ROWS` at most."""
    fit.require_model()
    model = fit.model
    if len(model.fitted) != 1 or len(model.outcomes) != 1 or model.rows_used < 2:
        return None
    (name,) = model.fitted
    if not model.unknowns[name].key.is_single or not (prior := fixed_prior(model, name)) or prior.discrete:
        return None
    draws, count = fit.result.values[name], min(model.rows_used, MOST_ROWS)
    with np.errstate(all="ignore"):
        edges = np.median(draws) + draws.std() * np.sinh(np.linspace(-10, 10, 801))
        if prior.proper:
            edges = np.r_[edges, np.ravel(prior.quantile(np.linspace(1e-6, 1 - 1e-6, 301)))]
        edges = np.unique(np.clip(edges, *np.hstack(prior.bounds())))
        x, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
        values = {name: x[:, None]}
        rows = np.hstack(list(units_of(model, values)[0].log_likelihood(values, slice(count))))
        logs = np.cumsum(np.column_stack([np.ravel(prior.log_density(x)) + 0 * x, rows]), axis=1)
        mass = np.exp(logs - logs.max(axis=0)) * widths[:, None]
        mass /= mass.sum(axis=0)
        density = mass / widths[:, None]
    open_ends = [end for end, bound in zip((0, -1), prior.bounds()) if np.isinf(bound).all()]
    exists = np.isfinite(density).all(axis=0) & (prior.proper or mass[open_ends].sum(axis=0) < 1e-6)
    exists[0] &= prior.proper
    if len(seen := np.flatnonzero(exists)) < 2:
        return None
    spare = (1 - fit.analysis.config.interval.mass) / 2
    quantiles = [np.interp([0.5, spare, 1 - spare], np.r_[0, np.cumsum(mass[:, n])], edges) for n in seen]
    path = pd.DataFrame(quantiles, pd.Index(seen, name="rows"), ["median", "lower", "upper"]).reset_index()
    chosen = seen[np.unique(np.r_[0, np.geomspace(1, len(seen) - 1, STAGES - 1).round().astype(int)])]
    return Updating(name, path, pd.DataFrame(density[:, chosen], x, chosen))
