"""The data in brief."""

import numpy as np
import pandas as pd

from bayesmodels.catalog.bounded import VonMises
from bayesmodels.errors import listing
from bayesmodels.model.columns import As, Use
from bayesmodels.model.expr import Column, columns_in, walk
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import levels_of
from bayesmodels.model.plates import Plate
from bayesmodels.results.description.levels import level_order
from bayesmodels.results.description.subjects import Subject

MOST_LISTED = 12


def column_uses(model: Model) -> list[Use]:
    """The columns that the model reads, and as what; the outcomes come first."""
    outcomes, unknowns = model.outcomes.values(), model.unknowns.values()
    ends = [Column(name) for outcome in outcomes for name in outcome.together]
    exprs = [
        *ends,
        *(o.value for o in outcomes),
        *(o.law for o in outcomes),
        *(law for u in unknowns for law in u.laws),
    ]
    uses = (sorted({use for node in walk(expr) if isinstance(node, Column) for use in node.uses}) for expr in exprs)
    names = model.columns.dataset.names
    return [use for own in uses for use in own if use.way in (As.NUMBER, As.LEVEL) and use.column in names]


def column_table(model: Model) -> pd.DataFrame:
    """`column, role, count, mean, sd, min, max, levels`, for each column that the model reads, over the rows used."""
    rows = {}
    for use in column_uses(model):
        if use.column not in rows:
            rows[use.column] = {"column": use.column, "role": _role(model, use.column), **_described(model, use)}
    table = pd.DataFrame(rows.values(), columns=["column", "role", "count", "mean", "sd", "min", "max", "levels"])
    return table.assign(levels=table["levels"].astype(object).fillna(""))


def _role(model: Model, name: str) -> str:
    if any(name in outcome.columns for outcome in model.outcomes.values()):
        return "outcome"
    if any(name in columns_in(own.law) - columns_in(own.law.uncensored) for own in model.outcomes.values()):
        return "censoring"
    is_index = any(model.columns.index_of(name) in unknown.key.indices for unknown in model.unknowns.values())
    return "group" if is_index else "predictor"


def _plate_of(model: Model, name: str) -> Plate:
    if name in model.outcomes:
        return model.plate_of(name)
    file_key = model.columns.dataset[name].key
    return model.plates[levels_of(*file_key)] if file_key else model.plates.used


def _described(model: Model, use: Use) -> dict[str, object]:
    plate = _plate_of(model, use.column)
    values = plate.values(use)[plate.is_given]
    values, levels = values[~np.isnan(values)], model.columns.dataset[use.column].type.levels
    row: dict[str, object] = {"count": len(values)}
    if use.way is As.NUMBER and len(values):
        sd = values.std(ddof=1) if len(values) > 1 else np.nan
        row |= {"mean": values.mean(), "sd": sd, "min": values.min(), "max": values.max()}
        laws = [outcome.law for outcome in model.outcomes.values() if use.column in outcome.columns]
        if any(law.family is VonMises or law.is_censored for law in laws):
            row |= {"mean": np.nan, "sd": np.nan}  # they would rest on where the circle, or the follow-up, is cut
        if len(levels) == 2:
            row["levels"] = f"1 is {levels[1]}"
    else:
        order, labels = level_order(model.columns, use.column), model.columns.labels(use.column)
        present = [labels[code] for code in order[np.isin(order, values)]]
        row["levels"] = listing(present, 4) if len(present) <= MOST_LISTED else f"{len(present):,} levels"
    return row


def outcome_by_level(subject: Subject, factor: str) -> pd.DataFrame:
    """For each level: its `rows`, then `successes, trials` for counts out of a total, and otherwise `mean, sd`."""
    at_members, by_level = subject.model.evaluator(subject.plate).at_members, subject.rows_by_level(factor)
    values = at_members(subject.model.outcomes[subject.name].value)
    table = pd.DataFrame({"rows": list(map(len, by_level.values()))}, list(by_level))
    if subject.trials:
        counts = {"successes": values, "trials": at_members(subject.trials)}
        return table.assign(**{name: [own[rows].sum() for rows in by_level.values()] for name, own in counts.items()})
    parts = [pd.Series(values[rows]) for rows in by_level.values()]
    return table.assign(mean=[part.mean() for part in parts], sd=[part.std() for part in parts])
