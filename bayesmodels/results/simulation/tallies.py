"""The tables of the predictive checks. `y` is the data, and `new` holds a simulated data set in each row."""

import numpy as np
import pandas as pd

FEW_ROWS = 15
MOST_BARS = 30
MOST_VISITS = 4
LONG_TAIL = 8
"""Positive values get a log scale if their range is this many times that of their lower half."""


def compared(x: object, observed: np.ndarray, simulated: np.ndarray) -> pd.DataFrame:
    lower, upper, mean = np.full((3, simulated.shape[1]), np.nan)
    # A row may have no valid value in any data set, as when more were removed from a site than it is drawn to hold.
    valid = ~np.isnan(simulated).all(axis=0)
    if valid.any():
        lower[valid], upper[valid] = np.nanquantile(simulated[:, valid], [0.025, 0.975], axis=0)
        mean[valid] = np.nanmean(simulated[:, valid], axis=0)
    expected = np.clip(mean, lower, upper)  # a heavy tail can carry a mean anywhere
    return pd.DataFrame({"x": x, "observed": observed, "expected": expected, "lower": lower, "upper": upper})


def counts_of(bins: np.ndarray, size: int) -> np.ndarray:
    """For each row of `bins`, how often each of 0 to `size` - 1 is in it."""
    return np.array([np.bincount(row[(row >= 0) & (row < size)], minlength=size) for row in np.atleast_2d(bins)])


def tallied(x: list[str] | np.ndarray, observed: np.ndarray, simulated: np.ndarray) -> pd.DataFrame:
    return compared(x, counts_of(observed, len(x))[0], counts_of(simulated, len(x)))


def _edges(low: float, high: float, bins: int, whole: bool) -> np.ndarray:
    if not whole:
        return np.linspace(low, high, bins + 1) if high > low else low + np.array([-0.5, 0.5])
    step = np.ceil((np.ceil(high) - np.floor(low) + 1) / bins)
    return np.floor(low) - 0.5 + step * np.arange(np.ceil((np.ceil(high) - np.floor(low) + 1) / step) + 1)


def binned(y: np.ndarray, new: np.ndarray, whole: bool) -> pd.DataFrame:
    """Over the bulk of both the data and the simulated values; the end bins take in the tails. NaN is in no bin."""
    ends = np.array([np.nanquantile(values, [0.005, 0.995]) for values in (y, new[:50])])
    low, high = np.nanmin(ends), np.nanmax(ends)
    bins = MOST_BARS if whole else int(np.clip(1.5 * np.sqrt(len(y)), 6, MOST_BARS))
    is_log = not whole and low > 0 and np.median(y) > low and high - low > LONG_TAIL * (np.median(y) - low)
    if is_log:
        edges = np.geomspace(low, high, bins + 1)
        centres = np.sqrt(edges[1:] * edges[:-1])
    else:
        is_rounded = np.ptp(y) > bins and np.all(y == np.floor(y))  # or bins would hold unequal numbers of values
        edges = _edges(low, high, bins, bool(whole or is_rounded))
        centres = (edges[1:] + edges[:-1]) / 2
    observed, simulated = (np.where(np.isnan(v), -1, np.searchsorted(edges[1:-1], v, "right")) for v in (y, new))
    table = tallied(centres, observed, simulated)
    table.attrs["log"] = bool(is_log)
    least, most = min(np.nanmin(y), np.nanmin(new)), max(np.nanmax(y), np.nanmax(new))
    table.attrs["open_ends"] = bool(least < edges[0]), bool(most > edges[-1])
    return table


def zeros(y: np.ndarray, new: np.ndarray) -> pd.DataFrame:
    return tallied(["0", "not 0"], 1 * (y != 0), np.where(np.isnan(new), -1, new != 0))


def of_binary(y: np.ndarray, new: np.ndarray, sites: np.ndarray | None) -> dict[str, pd.DataFrame]:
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
        tables["calibration"] = compared(np.nanmean(shares, axis=0), observed, shares)
    return tables or {"classes": tallied(["0", "1"], y.astype(int), np.nan_to_num(new, nan=-1).astype(int))}


def _histories(y: np.ndarray, new: np.ndarray, sites: np.ndarray) -> dict[str, pd.DataFrame]:
    """Whole histories, of the sites with the usual number of visits, if those are few; or else detections per site."""
    visits, both = np.bincount(sites), np.vstack([y, new]).astype(int)
    usual, order = int(np.bincount(visits).argmax()), np.argsort(sites, kind="stable")
    if 1 < usual <= MOST_VISITS:
        rows = order[visits[sites[order]] == usual].reshape(-1, usual)
        codes = both[:, rows] @ 2 ** np.arange(usual)[::-1]
        table = tallied([f"{code:0{usual}b}" for code in range(2**usual)], codes[0], codes[1:])
        return {"histories": table.sort_values("x", key=lambda x: x.str.count("1"), kind="stable", ignore_index=True)}
    totals = np.add.reduceat(both[:, order], np.cumsum(visits) - visits, axis=1)
    return {"detections": binned(totals[0], totals[1:], whole=True)}


def survival(y: np.ndarray, new: np.ndarray, left: np.ndarray, right: np.ndarray, whole: bool) -> pd.DataFrame:
    """The Kaplan-Meier estimate. Above the highest left limit, a left-censored row is as good as an observed one.

    The simulated data sets are censored too, or their band would be too narrow where few rows are still at risk.
    """
    if whole:  # a count of at least 5 is one above 4
        y = y - right
    times = np.unique(y[y >= y[left].max()] if left.any() else y)
    times = times[np.unique(np.linspace(0, len(times) - 1, 100).astype(int))]
    simulated = [
        _kaplan_meier(np.fmin(row, limits), row <= limits, times)
        for row, limits in zip(new, _limits(y, right, len(new)))
    ]
    return compared(times, _kaplan_meier(y, ~right, times), np.array(simulated))


def _kaplan_meier(y: np.ndarray, is_event: np.ndarray, times: np.ndarray) -> np.ndarray:
    order = np.lexsort([~is_event, y])  # at a tie, a censored row is still at risk
    surviving = np.cumprod(1 - is_event[order] / np.arange(len(y), 0, -1))
    return np.r_[1.0, surviving][np.searchsorted(y[order], times, "right")]


def _limits(y: np.ndarray, right: np.ndarray, count: int) -> np.ndarray:
    """Data sets by rows: where each row's follow-up ends, as in the conditional bootstrap.

    A censored row keeps its own. Any other draws one beyond its value, from the Kaplan-Meier curve of the limits.
    """
    order = np.lexsort([right, y])
    followed = np.cumprod(1 - right[order] / np.arange(len(y), 0, -1))
    shares = followed[np.argsort(order)] * np.random.default_rng(0).random((count, len(y)))
    return np.where(right, y, np.r_[y[order], np.inf][np.searchsorted(-followed, -shares)])


def _histogram(values: np.ndarray, edges: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"left": edges[:-1], "right": edges[1:], "share": np.histogram(values, edges)[0] / len(values)})


def prior_shares(shares: np.ndarray, rows: int) -> pd.DataFrame:
    return _histogram(shares, _edges(0, rows, 21, whole=True) / rows)


def prior_values(values: np.ndarray, y: np.ndarray, whole: bool) -> pd.DataFrame:
    """Over the central 98% and the data. Where that spans orders of magnitude, so do the bins."""
    low, first, third, high = np.quantile(values, [0.01, 0.25, 0.75, 0.99])
    low, high = min(low, y.min()), max(high, y.max())
    unit = 1.0 if whole else float(np.median(np.abs(y))) or 1.0
    scale = max(np.ptp(y), unit)
    low, high = max(low, min(y.min(), -1e15 * scale)), min(high, max(y.max(), 1e15 * scale))
    even = _histogram(values, _edges(low, high, 40, whole))
    is_one_bar = even["share"].max() > 0.4 and high - low > (40 if whole else 0)
    if high - low < 30 * max(min(third - first, 10 * scale), scale) and not is_one_bar:
        return even
    if not whole:  # small enough to spread out the values near 0 too
        unit = float(np.clip(np.quantile(np.abs(values), 0.1), unit / 100, unit))
    edges = unit * np.sinh(np.linspace(np.arcsinh(low / unit), np.arcsinh(high / unit), 31))
    table = _histogram(
        values.clip(low, high), np.unique(np.r_[low - 0.5, np.round(edges[1:]) + 0.5]) if whole else edges
    )
    table.attrs["linear_within"] = unit
    return table
