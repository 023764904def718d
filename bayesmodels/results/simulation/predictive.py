"""Prior and posterior predictive checks, each in the form that suits its outcome."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesmodels.catalog import Family
from bayesmodels.catalog.choices import Categorical, Listed
from bayesmodels.catalog.composite import Between, Censored, ZeroInflated
from bayesmodels.model.expr import laws_in
from bayesmodels.model.model import Model
from bayesmodels.records import frozen
from bayesmodels.results.added_levels import refuse_added
from bayesmodels.results.fit import Fit
from bayesmodels.results.simulation import tallies
from bayesmodels.results.simulation.intervals import survival_between
from bayesmodels.results.simulation.replicates import Replicates, replicates

SURPRISE = 0.005
"""A statistic is surprising if simulated data sets reach it less often than this."""


@frozen()
class Check:
    outcome: str
    rows: int
    """How many rows `tables` and `prior` are of: all of them, or a random sample."""
    tables: dict[str, pd.DataFrame]
    """By kind of check: `x, observed, expected, lower, upper`, with the central 95% of the simulated data sets.

    The kinds are rows, zeros, histogram, rootogram, classes, calibration, histories, detections and survival.
    With zeros, the histogram or rootogram and `prior` are of the other values.
    """
    statistics: pd.DataFrame
    """By statistic: `observed`, then `lower, upper, tail` under the `prior_` and the `posterior_` predictive."""
    prior: pd.DataFrame | None
    """`left, right, share`: a histogram of values simulated from the priors, or of their share of 1s if binary."""
    observed_range: tuple[float, float]
    is_binary: bool
    invalid: float
    """The share of the values that the priors could not simulate."""

    def surprises(self, stage: str) -> list[str]:
        """The statistics that data simulated from the `prior` or the `posterior` almost never reach."""
        return list(self.statistics.index[self.statistics[f"{stage}_tail"] < SURPRISE])


def predictive_checks(fit: Fit) -> dict[str, Check]:
    fit.require_model()
    refuse_added(fit.model, "there are no predictive checks", "`goodness_of_fit` checks it with its added levels.")
    with np.errstate(all="ignore"):
        return {simulated.outcome.name: _check(fit.model, simulated) for simulated in replicates(fit)}


class Kind(NamedTuple):
    law: Family
    censored: Censored | None
    is_binary: bool
    has_zeros: bool
    """Whether the zeros are a feature of their own."""


def kind_of(model: Model, simulated: Replicates) -> Kind:
    y, new = simulated.observed, simulated.posterior
    laws = laws_in(simulated.outcome.law)
    evaluate = model.evaluator(simulated.plate, model.placeholders())
    law, censored = evaluate(laws[0]), next((evaluate(n) for n in laws if issubclass(n.family, Censored)), None)
    every = (own for own in (y, new, simulated.prior) if own is not None)
    is_binary = law.discrete and not any(np.any((own < 0) | (own > 1)) for own in every)
    has_zeros = y.min() == 0 and (law.discrete or np.sum(y == 0) > max(0.05 * len(y), 1))  # one may be rounded
    has_zeros = has_zeros or any(issubclass(node.family, ZeroInflated) for node in laws)
    return Kind(law, censored, bool(is_binary), bool(has_zeros))


def _check(model: Model, simulated: Replicates) -> Check:
    kind, y, prior = kind_of(model, simulated), simulated.observed, simulated.prior
    tables, spread = _tables(simulated, kind), None
    invalid = 0.0 if prior is None else float(np.mean(~np.isfinite(prior)))
    shown = y[y != 0] if "zeros" in tables else y
    if prior is not None and not isinstance(kind.law, Categorical):
        values = prior.mean(axis=1) if kind.is_binary else prior.ravel()[:: 1 + prior.size // 200_000]
        values = values[np.isfinite(values) & ((values != 0) | ("zeros" not in tables))]
        if len(values) and kind.is_binary:
            spread = tallies.prior_shares(values, len(y))
        elif len(values):
            spread = tallies.prior_values(values, shown, kind.law.discrete)
    seen = (y.mean(), y.mean()) if kind.is_binary else (shown.min(), shown.max())
    statistics = _statistics(simulated, kind)
    return Check(simulated.outcome.name, len(y), tables, statistics, spread, seen, kind.is_binary, invalid)


def _tables(simulated: Replicates, kind: Kind) -> dict[str, pd.DataFrame]:
    y, new, law = simulated.observed, simulated.posterior, kind.law
    if isinstance(ends := kind.censored, Between):
        return {"survival": survival_between(ends.lower, ends.upper, new, law.discrete)}
    if marks := kind.censored:
        left, right = (np.broadcast_to(mark, y.shape) != 0 for mark in (marks.left, marks.right))
        return {"survival": tallies.survival(y, new, left, right, law.discrete)}
    if kind.is_binary:
        return tallies.of_binary(y, new, simulated.sites)
    if isinstance(law, Listed):
        values, words = np.union1d(y, new[np.isfinite(new)]), simulated.outcome.classes
        labels = [words[int(v) - 1] if words and not law.classes else f"{v:g}" for v in values]
        return {"classes": tallies.tallied(labels, np.searchsorted(values, y), np.searchsorted(values, new))}
    if len(y) <= tallies.FEW_ROWS:
        return {"rows": tallies.compared(simulated.plate.labels, y, new)}
    name = "rootogram" if law.discrete else "histogram"
    table = tallies.binned(y, new, law.discrete)
    # A bar that zeros share with small values hides both.
    has_bar_each = law.discrete and np.all(np.diff(table["x"]) == 1)
    if not kind.has_zeros or has_bar_each or not y.any():
        return {name: table}
    others = tallies.binned(y[y != 0], np.where(new == 0, np.nan, new), law.discrete)
    return {"zeros": tallies.zeros(y, new), name: others}


_STATISTICS = {
    "value": lambda y: y[:, 0],
    "share of 1s": lambda y: y.mean(axis=1),
    "mean": lambda y: y.mean(axis=1),
    "sd": lambda y: y.std(axis=1, ddof=1),
    "smallest value": lambda y: y.min(axis=1),
    "largest value": lambda y: y.max(axis=1),
    "share of zeros": lambda y: (y == 0).mean(axis=1),
}


def _suited(y: np.ndarray, kind: Kind) -> list[str]:
    if kind.censored or isinstance(kind.law, Categorical):
        return []
    if len(y) == 1:
        return ["value"]
    if isinstance(kind.law, Listed):
        return ["mean", "sd"]
    if kind.is_binary:
        return ["share of 1s"]
    return ["mean", "sd", "share of zeros" if kind.has_zeros else "smallest value", "largest value"]


def summaries_of(simulated: Replicates, kind: Kind) -> dict[str, tuple[np.ndarray, np.ndarray | None, np.ndarray]]:
    """Each plain statistic that suits the outcome: of the data, and of each prior and posterior data set."""
    if not (names := _suited(simulated.observed, kind)):
        return {}
    seen, prior, new = simulated.of_all_rows(lambda y: np.column_stack([_STATISTICS[name](y) for name in names]))
    return {name: (seen[k : k + 1], None if prior is None else prior[:, k], new[:, k]) for k, name in enumerate(names)}


def _statistics(simulated: Replicates, kind: Kind) -> pd.DataFrame:
    """`tail` is the share of simulated data sets that are at least as far out as the data, on the data's side."""
    found = summaries_of(simulated, kind)
    rows = [[seen[0], *_against(seen[0], prior), *_against(seen[0], new)] for seen, prior, new in found.values()]
    columns = [f"{stage}_{part}" for stage in ("prior", "posterior") for part in ("lower", "upper", "tail")]
    return pd.DataFrame(rows, list(found), ["observed", *columns], dtype=float)


def _against(observed: float, simulated: np.ndarray | None) -> list[float]:
    if simulated is None or not len(values := simulated[np.isfinite(simulated)]):
        return [np.nan] * 3
    return [*np.quantile(values, [0.025, 0.975]), min(np.mean(values <= observed), np.mean(values >= observed))]
