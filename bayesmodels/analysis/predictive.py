"""Prior and posterior predictive checks, each in the form that suits its outcome."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesmodels.analysis.fit import Fit
from bayesmodels.analysis.replicates import Replicates, replicates
from bayesmodels.catalog.choices import Listed
from bayesmodels.model.analysis import Analysis
from bayesmodels.model.checks import placeholders
from bayesmodels.model.evaluate import Scope
from bayesmodels.model.expr import Law, walk

FEW_ROWS = 15
MOST_BARS = 30
MOST_VISITS = 4
SURPRISE = 0.005
"""A statistic is surprising if simulated data sets reach it less often than this."""


@dataclass(frozen=True)
class Check:
    outcome: str
    rows: int
    """How many rows were simulated: all of them, or a random sample."""
    tables: dict[str, pd.DataFrame]
    """By kind of check: `x, observed, expected, lower, upper`, with the central 95% of the simulated data sets.

    The kinds are rows, histogram, rootogram, classes, calibration, histories, detections and survival.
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
    with np.errstate(all="ignore"):
        return {simulated.outcome.name: _check(fit.analysis, simulated) for simulated in replicates(fit)}


def _check(analysis: Analysis, simulated: Replicates) -> Check:
    outcome, y, new = simulated.outcome, simulated.observed, simulated.posterior
    scope = Scope(analysis.layout, placeholders(analysis.layout), simulated.frame)
    law = scope(outcome.law)
    is_binary = bool(law.discrete and np.isin(y, (0, 1)).all() and np.nanmax(new) <= 1 and np.nanmin(new) >= 0)
    censoring = [node for node in walk(outcome.law) if isinstance(node, Law) and node.family.name == "Censored"]
    if censoring:
        marks = scope(censoring[0])
        tables = {"survival": _survival(y, new, *(np.broadcast_to(m, y.shape) != 0 for m in (marks.left, marks.right)))}
    elif is_binary:
        tables = _of_binary(y, new, simulated.sites)
    elif isinstance(law, Listed):
        values = np.union1d(y, new[np.isfinite(new)])
        labels = [outcome.classes[int(v) - 1] if outcome.classes and not law.classes else f"{v:g}" for v in values]
        tables = {"classes": _tallied(labels, np.searchsorted(values, y), np.searchsorted(values, new))}
    elif len(y) <= FEW_ROWS:
        tables = {"rows": _compared([str(row + 1) for row in simulated.frame.rows], y, new)}
    else:
        tables = {"rootogram" if law.discrete else "histogram": _binned(y, new, law.discrete)}
    has_no_order = outcome.law.family.name == "Categorical"
    names = ["mean", "sd"] if isinstance(law, Listed) and len(y) > 1 else _suited(y, is_binary, law.discrete)
    statistics = _statistics(simulated, [] if censoring or has_no_order else names)
    prior, invalid = simulated.prior, 0.0
    if prior is not None:
        invalid = float(np.mean(~np.isfinite(prior)))
        prior = prior.mean(axis=1) if is_binary else prior.ravel()[:: 1 + prior.size // 200_000]
        prior = prior[np.isfinite(prior)]
    spread = None
    if prior is not None and len(prior) and not has_no_order:
        spread = _shares(prior, len(y)) if is_binary else _spread(prior, y, law.discrete)
    seen = (y.mean(), y.mean()) if is_binary else (y.min(), y.max())
    return Check(outcome.name, len(y), tables, statistics, spread, seen, is_binary, invalid)


def _compared(x: object, observed: np.ndarray, simulated: np.ndarray) -> pd.DataFrame:
    lower, upper = np.nanquantile(simulated, [0.025, 0.975], axis=0)
    expected = np.clip(np.nanmean(simulated, axis=0), lower, upper)  # a heavy tail can carry a mean anywhere
    return pd.DataFrame({"x": x, "observed": observed, "expected": expected, "lower": lower, "upper": upper})


def _counts(bins: np.ndarray, size: int) -> np.ndarray:
    """For each row of `bins`, how often each of 0 to `size` - 1 is in it."""
    return np.array([np.bincount(row[(row >= 0) & (row < size)], minlength=size) for row in np.atleast_2d(bins)])


def _tallied(x: list[str] | np.ndarray, observed: np.ndarray, simulated: np.ndarray) -> pd.DataFrame:
    return _compared(x, _counts(observed, len(x))[0], _counts(simulated, len(x)))


def _edges(low: float, high: float, bins: int, whole: bool) -> np.ndarray:
    if not whole:
        return np.linspace(low, high, bins + 1) if high > low else low + np.array([-0.5, 0.5])
    step = np.ceil((np.ceil(high) - np.floor(low) + 1) / bins)
    return np.floor(low) - 0.5 + step * np.arange(np.ceil((np.ceil(high) - np.floor(low) + 1) / step) + 1)


def _binned(y: np.ndarray, new: np.ndarray, whole: bool) -> pd.DataFrame:
    """Over the bulk of both the data and the simulated values; the end bins take in the tails."""
    ends = [np.nanquantile(values, [0.005, 0.995]) for values in (y, new[:50])]
    bins = MOST_BARS if whole else int(np.clip(1.5 * np.sqrt(len(y)), 6, MOST_BARS))
    is_rounded = np.ptp(y) > bins and np.all(y == np.floor(y))  # bins of unequal numbers of values would look jagged
    edges = _edges(np.min(ends), np.max(ends), bins, bool(whole or is_rounded))
    observed, simulated = (np.searchsorted(edges[1:-1], values, "right") for values in (y, new))
    return _tallied((edges[1:] + edges[:-1]) / 2, observed, simulated)


def _of_binary(y: np.ndarray, new: np.ndarray, sites: np.ndarray | None) -> dict[str, pd.DataFrame]:
    tables, chances = {}, np.nanmean(new, axis=0)
    if sites is not None and np.bincount(sites).max() > 1:
        tables = _histories(y, np.nan_to_num(new), sites)
    # Chances that differ only by the noise of simulation would give a calibration plot of that noise.
    noise = chances.mean() * (1 - chances.mean()) / len(new)
    if len(y) >= 2 * FEW_ROWS and chances.var() > 4 * noise:
        # Rows are binned by one half of the simulations and compared with the other, so their errors are unrelated.
        sorting, new = np.nanmean(new[::2], axis=0), new[1::2]
        bins = np.array_split(np.argsort(sorting, kind="stable"), min(10, len(y) // 10))
        shares = np.transpose([new[:, rows].mean(axis=1) for rows in bins])
        observed = np.array([y[rows].mean() for rows in bins])
        tables["calibration"] = _compared(np.nanmean(shares, axis=0), observed, shares)
    return tables or {"classes": _tallied(["0", "1"], y.astype(int), np.nan_to_num(new, nan=-1).astype(int))}


def _histories(y: np.ndarray, new: np.ndarray, sites: np.ndarray) -> dict[str, pd.DataFrame]:
    """Whole histories, of the sites with the usual number of visits, if those are few; or else detections per site."""
    visits, both = np.bincount(sites), np.vstack([y, new]).astype(int)
    usual, order = int(np.bincount(visits).argmax()), np.argsort(sites, kind="stable")
    if 1 < usual <= MOST_VISITS:
        rows = order[visits[sites[order]] == usual].reshape(-1, usual)
        codes = both[:, rows] @ 2 ** np.arange(usual)[::-1]
        table = _tallied([f"{code:0{usual}b}" for code in range(2**usual)], codes[0], codes[1:])
        return {"histories": table.sort_values("x", key=lambda x: x.str.count("1"), kind="stable", ignore_index=True)}
    totals = np.add.reduceat(both[:, order], np.cumsum(visits) - visits, axis=1)
    return {"detections": _binned(totals[0], totals[1:], whole=True)}


def _survival(y: np.ndarray, new: np.ndarray, left: np.ndarray, right: np.ndarray) -> pd.DataFrame:
    """The Kaplan-Meier estimate. Above the highest left limit, a left-censored row is as good as an observed one."""
    times, position = np.unique(y, return_inverse=True)
    at_risk = np.cumsum(np.bincount(position)[::-1])[::-1]
    surviving = np.cumprod(1 - np.bincount(position, ~right) / at_risk)
    usable = np.flatnonzero(times >= (y[left].max() if left.any() else -np.inf))
    shown = usable[np.unique(np.linspace(0, len(usable) - 1, 100).astype(int))]
    simulated = np.array([1 - np.searchsorted(np.sort(row), times[shown], "right") / len(y) for row in new])
    return _compared(times[shown], surviving[shown], simulated)


_STATISTICS = {
    "value": lambda y: y[:, 0],
    "share of 1s": lambda y: y.mean(axis=1),
    "mean": lambda y: y.mean(axis=1),
    "sd": lambda y: y.std(axis=1, ddof=1),
    "smallest value": lambda y: y.min(axis=1),
    "largest value": lambda y: y.max(axis=1),
    "share of zeros": lambda y: (y == 0).mean(axis=1),
}


def _suited(y: np.ndarray, is_binary: bool, discrete: bool) -> list[str]:
    if len(y) == 1 or is_binary:
        return ["value" if len(y) == 1 else "share of 1s"]
    has_zeros = np.sum(y == 0) > (0 if discrete else 0.05 * len(y)) and y.min() == 0
    return ["mean", "sd", "share of zeros" if has_zeros else "smallest value", "largest value"]


def _statistics(simulated: Replicates, names: list[str]) -> pd.DataFrame:
    """`tail` is the share of simulated data sets that are at least as far out as the data, on the data's side."""
    rows = []
    for statistic in map(_STATISTICS.__getitem__, names):
        row = [observed := statistic(simulated.observed[None])[0]]
        for new in (simulated.prior, simulated.posterior):
            values = np.zeros(0) if new is None else statistic(new)
            if len(values := values[np.isfinite(values)]):
                row += [
                    *np.quantile(values, [0.025, 0.975]),
                    min(np.mean(values <= observed), np.mean(values >= observed)),
                ]
            else:
                row += [np.nan] * 3
        rows.append(row)
    columns = [f"{stage}_{part}" for stage in ("prior", "posterior") for part in ("lower", "upper", "tail")]
    return pd.DataFrame(rows, names, ["observed", *columns], dtype=float)


def _histogram(values: np.ndarray, edges: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"left": edges[:-1], "right": edges[1:], "share": np.histogram(values, edges)[0] / len(values)})


def _shares(shares: np.ndarray, rows: int) -> pd.DataFrame:
    return _histogram(shares, _edges(0, rows, 21, whole=True) / rows)


def _spread(values: np.ndarray, y: np.ndarray, whole: bool) -> pd.DataFrame:
    """Over the central 98% and the data. Where that spans orders of magnitude, so do the bins."""
    low, first, third, high = np.quantile(values, [0.01, 0.25, 0.75, 0.99])
    low, high = min(low, y.min()), max(high, y.max())
    unit = 1.0 if whole else float(np.median(np.abs(y))) or 1.0
    scale = max(np.ptp(y), unit)
    if high - low < 30 * max(min(third - first, 10 * scale), scale):
        return _histogram(values, _edges(low, high, 40, whole))
    low, high = np.clip([low, high], -1e15 * scale, 1e15 * scale)
    edges = unit * np.sinh(np.linspace(np.arcsinh(low / unit), np.arcsinh(high / unit), 31))
    table = _histogram(
        values.clip(low, high), np.unique(np.r_[low - 0.5, np.ceil(edges[1:]) + 0.5]) if whole else edges
    )
    table.attrs["linear_within"] = unit
    return table
