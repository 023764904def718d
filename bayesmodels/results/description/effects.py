"""A factor's effect: the expected outcome at each of its levels, averaged over the other values of all rows."""

from itertools import islice

import numpy as np
import pandas as pd

from bayesmodels.catalog.processes import GP
from bayesmodels.model.columns import Use
from bayesmodels.model.expr import columns_in
from bayesmodels.records import frozen
from bayesmodels.results.description.subjects import Subject, band, subjects
from bayesmodels.results.fit import Fit

MOST_EFFECTS = 6
MOST_LEVELS = 30


@frozen()
class Effect:
    name: str
    """As a curve's."""
    factor: str
    table: pd.DataFrame
    """By level: `median, lower, upper` of the expectation, its sample `size`, and any `observed` centre."""
    is_averaged: bool
    is_share: bool
    is_median: bool


def factor_effects(fit: Fit) -> list[Effect]:
    pairs = [(subject, factor) for subject in subjects(fit) for factor in subject.factors]
    pairs = [(subject, factor) for subject, factor in pairs if len(fit.model.columns.labels(factor)) <= MOST_LEVELS]
    with np.errstate(all="ignore"):
        return list(islice(filter(None, (_effect(*pair) for pair in pairs[: 2 * MOST_EFFECTS])), MOST_EFFECTS))


def _effect(subject: Subject, factor: str) -> Effect | None:
    by_level = subject.rows_by_level(factor)
    # A GP would have to be drawn afresh at every row for each level. Each level's own curve or map shows its effect.
    if len(by_level) < 2 or any(node.law.family is GP and factor in columns_in(node) for node in subject.functions):
        return None
    uses, first_rows = [use for use in subject.expr.uses if use.column == factor], [r[0] for r in by_level.values()]

    def setting(position: float) -> dict[Use, float]:
        return {use: subject.plate.values(use)[first_rows[int(position)]] for use in uses}

    table = band(subject.averaged(subject.rows, setting, np.arange(len(by_level)), is_smooth=False), subject.mass)
    if table is None or np.ptp(table["median"]) == 0:
        return None
    table = table.set_axis(list(by_level)).assign(size=[int(subject.weights(r).sum()) for r in by_level.values()])
    if subject.observed is not None:
        table["observed"] = [_centre(subject, subject.observed, rows) for rows in by_level.values()]
    return Effect(subject.name, factor, table, subject.is_averaged(factor), subject.is_share, subject.is_median)


def _centre(subject: Subject, observed: np.ndarray, rows: np.ndarray) -> float:
    if subject.is_median:
        return float(np.median(observed[rows]))
    return float(np.average(observed[rows], weights=subject.weights(rows)))
