"""All of a fit's checks in one table, and whether the model fits."""

from collections.abc import Iterator
from dataclasses import field

import numpy as np
import pandas as pd
from scipy import special

from bayesmodels.catalog.choices import Listed
from bayesmodels.catalog.composite import Multinomial
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import Of
from bayesmodels.records import frozen
from bayesmodels.results.fit import Fit
from bayesmodels.results.goodness import advice
from bayesmodels.results.goodness.counts import class_statistics, count_statistics, tally_statistic
from bayesmodels.results.goodness.covariates import covariates_of, place_of, row_ranks
from bayesmodels.results.goodness.histories import history_statistics
from bayesmodels.results.goodness.patterns import LEAST_ROWS, pattern_statistics
from bayesmodels.results.goodness.residuals import residuals_of, shape_statistics
from bayesmodels.results.goodness.states import OverHiddenStates
from bayesmodels.results.goodness.statistic import Statistic, as_ratio, steady_mean
from bayesmodels.results.levels import Levels, stacked
from bayesmodels.results.simulation.predictive import Kind, kind_of, summaries_of
from bayesmodels.results.simulation.replicates import DATA_SETS, LEAST_DATA_SETS, Replicates, replicates
from bayesmodels.system.files import csv_text, json_text
from bayesmodels.system.parallel import parallel_map
from bayesmodels.system.progress import logged

FALSE_ALARM = 0.05
"""The chance that a right model is said to misfit is at most this, over all its checks together."""
MOST_ROWS = 20_000
CELLS = 2_000_000
"""Rows times data sets, unless that leaves too few data sets. The levels of `by` share it."""
COLUMNS = ["outcome", "statistic", "observed", "lower", "upper", "p_value", "misfit", "rows", "data_sets", "advice"]


@frozen(repr=False)
class Goodness:
    table: pd.DataFrame
    """`checks.csv`. With `by`, that column stands in front."""
    fits: bool | None
    """Whether the checks together found no misfit. None if nothing could be checked."""
    tails: np.ndarray
    """For each row, the chance that any check of its fit lies so far out."""
    figures: dict[tuple[str, str], pd.DataFrame] = field(default_factory=dict)
    """By outcome and statistic: the mean residual along a column, as `x, observed, expected, lower, upper`."""

    @property
    def misfits(self) -> pd.DataFrame:
        """The rows of the checks that failed, the worst first."""
        ranked = self.table.iloc[np.argsort(self.tails, kind="stable")]
        return ranked.iloc[: np.sum(self.tails < FALSE_ALARM)]

    def files(self) -> dict[str, str]:
        record = {"fits": self.fits, "checks": len(self.table), "failed": len(self.misfits)}
        return {"checks.csv": csv_text(self.table), "checks.json": json_text(record)}

    def __repr__(self) -> str:
        verdicts = {True: "No misfit was found.", False: "The model misses something.", None: "Nothing was checked."}
        return "\n".join([verdicts[self.fits], self.table.iloc[:, :-3].to_string(index=False, max_rows=60)])


@logged()
def goodness_of_fit(fitted: Fit | Levels) -> Goodness:
    """Checks that a wrong model can fail, with their p-values and advice. With `by`, of each trusted level."""
    if isinstance(fitted, Levels):
        return _of_levels(fitted)
    fitted.require_model()
    return _of_fit(fitted, sum(fitted.model.plate_of(name).size for name in fitted.model.outcomes))


def _of_fit(fit: Fit, rows_in_all: int) -> Goodness:
    data_sets = int(np.clip(CELLS // max(rows_in_all, 1), LEAST_DATA_SETS, DATA_SETS))
    rows, tails, figures = [], [], {}
    with np.errstate(all="ignore"):
        for outcome, size, statistic in _statistics(fit, data_sets):
            if not (count := len(statistic.gaps)):
                continue
            ends = np.quantile(statistic.simulated[np.isfinite(statistic.simulated)], [0.025, 0.975])
            numbers = steady_mean(statistic.observed), *ends, statistic.p_value
            rows.append([outcome, statistic.name, *numbers, False, size, count, statistic.advice])
            tails.append(statistic.tails)
            if statistic.figure is not None:
                figures[outcome, statistic.name] = statistic.figure
    overall = sum(map(len, tails)) * np.array([min(own) for own in tails])  # Bonferroni's bound
    table = pd.DataFrame(rows, columns=COLUMNS).assign(misfit=overall < FALSE_ALARM)
    return Goodness(table, not table["misfit"].any() if rows else None, overall, figures)


def _statistics(fit: Fit, data_sets: int) -> Iterator[tuple[str, int, Statistic]]:
    """Each after its outcome, and the number of rows that it is of."""
    model, rng = fit.model, np.random.default_rng([fit.settings.seed, 1])
    drawn = replicates(fit, MOST_ROWS, with_prior=False, data_sets=data_sets, ranks=row_ranks(fit))
    simulated = {own.outcome.name: own for own in drawn}
    for name, own in simulated.items():
        if _is_of_the_seen(model, name):
            continue
        kind, columns, size = kind_of(model, own), own.outcome.columns, own.plate.size
        if isinstance(kind.law, Multinomial) and name == columns[0]:
            found = class_statistics([OverHiddenStates(model, simulated[column]) for column in columns])
            yield from ((", ".join(columns), size, statistic) for statistic in [*found, _overdispersion(found[0])])
        if size > 1 and not np.isnan(own.posterior).any():
            yield from ((name, size, statistic) for statistic in _of_outcome(fit, own, kind, rng))
        for summary, (observed, _, new) in summaries_of(own, kind).items():
            yield name, model.plate_of(name).size, Statistic(summary, observed, new, *advice.SUMMARIES[summary])


def _is_of_the_seen(model: Model, name: str) -> bool:
    """Whether the levels that `augment` adds lack it. The seen ones are no fair sample, if it is why they were seen."""
    owned = (model.plate_of(u.name) for u in model.unknowns.values() if u.key.kind is Of.GAPS and u.key.owner == name)
    return any(not plate.is_given.all() for plate in owned)


def _of_outcome(fit: Fit, own: Replicates, kind: Kind, rng: np.random.Generator) -> list[Statistic]:
    model, covariates, found = fit.model, covariates_of(fit, own.outcome, own.plate), []
    if kind.law.discrete and not (kind.censored or own.outcome.together):
        over = OverHiddenStates(model, own)
        found += history_statistics(over, kind.law, covariates)
        is_count = not (isinstance(kind.law, Listed) or kind.is_binary)
        if is_count and min(own.observed.min(), own.posterior.min()) >= 0:
            found += count_statistics(over)
        if found:
            found.append(_overdispersion(found[0]))
        if isinstance(kind.law, Listed):
            found.append(tally_statistic(over))
    if own.plate.size >= LEAST_ROWS:
        residuals = residuals_of(model, own, kind, rng)
        if residuals.are_uniform:
            found += shape_statistics(residuals)
        found += pattern_statistics(residuals, covariates, place_of(fit, own.plate))
    return found


def _overdispersion(discrepancy: Statistic) -> Statistic:
    """The data lie closer than replicates to a mean over all draws, so against that, too little spread is no misfit."""
    is_at_each_draw = len(discrepancy.observed) > 1
    return as_ratio("overdispersion", discrepancy, advice.UNDERDISPERSED if is_at_each_draw else "")


def _of_levels(levels: Levels) -> Goodness:
    labels = [label for label, record in levels.records.items() if record["trustworthy"]]
    rows = levels.record["rows_used"]

    def check(label: str) -> tuple[pd.DataFrame, np.ndarray]:
        goodness = _of_fit(levels[label], rows)
        return goodness.table, goodness.tails

    found = {label: own for label, own in zip(labels, parallel_map(check, labels, "Levels checked")) if len(own[0])}
    if not found:
        return Goodness(pd.DataFrame(columns=[levels.column, *COLUMNS]), None, np.zeros(0))
    table = stacked({label: own[0] for label, own in found.items()}, levels.column)
    least = np.array([own[1].min() for own in found.values()])
    return Goodness(table, not beyond_chance(least), np.concatenate([own[1] for own in found.values()]))


def beyond_chance(least_tails: np.ndarray) -> bool:
    """Of many right models some fail by chance. It is a misfit if one fails by far, or if too many do."""
    count, failed = len(least_tails), int(np.sum(least_tails < FALSE_ALARM))
    chance_of_so_many = special.bdtrc(failed - 1, count, FALSE_ALARM)
    return bool(min(count * least_tails.min(), chance_of_so_many) < FALSE_ALARM / 2)
