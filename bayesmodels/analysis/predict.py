"""Predictions for new rows, with the fitted data's scaling and levels."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from bayesmodels.analysis.draws import CELLS_AT_ONCE, evaluate, thinned
from bayesmodels.analysis.summary import of_draws
from bayesmodels.catalog import Family
from bayesmodels.config.cells import Cells
from bayesmodels.config.dataset import ROW
from bayesmodels.config.sources import Data, read_data
from bayesmodels.config.tables import Table
from bayesmodels.errors import InputError, Where, listing, suggest
from bayesmodels.inference.posterior import Posterior
from bayesmodels.model.analysis import Analysis
from bayesmodels.model.expr import NEW, Law, Replicate
from bayesmodels.model.layout import Frame
from bayesmodels.model.parts import Outcome
from bayesmodels.model.settings import free_uses
from bayesmodels.system.parallel import parallel_map

MOST_DRAWS = 4000


def predict(analysis: Analysis, posterior: Posterior, data: Data, seed: int) -> pd.DataFrame:
    """The new rows, then for each outcome the estimates of a new observation and of its expectation."""
    if not analysis.outcomes:
        raise InputError("this model has no outcome to predict.", "Ask about its unknowns with a question instead.")
    table = read_data(data, analysis.dataset.columns_read())
    if table.cells.empty:
        raise InputError("there are no rows to predict.", "", Where(table.name))
    values = thinned(posterior.values, MOST_DRAWS) if len(table.cells) > 100 else posterior.values
    columns: dict[str, np.ndarray] = {}
    for outcome in analysis.outcomes.values():
        columns |= _predicted(analysis, values or {"": np.zeros((MOST_DRAWS, 0))}, outcome, table, seed)
    given = data if isinstance(data, pd.DataFrame) else table.cells.reset_index(drop=True)
    return pd.concat([given.drop(columns=list(columns), errors="ignore"), pd.DataFrame(columns, given.index)], axis=1)


def _predicted(
    analysis: Analysis, values: dict[str, np.ndarray], outcome: Outcome, table: Table, seed: int
) -> dict[str, np.ndarray]:
    layout, law, interval = analysis.layout, outcome.law.uncensored, analysis.config.interval
    table, names = _with_needed_columns(analysis, law, table)
    step = max(1, CELLS_AT_ONCE // len(next(iter(values.values()))))
    labels = outcome.classes if law.family.name == "Categorical" else []

    def block(start: int) -> np.ndarray:
        rows = replace(table, cells=table.cells.iloc[start : start + step])
        settings = {name: whole[name].part(slice(start, start + step)) for name in names}
        frame = Frame(np.repeat(layout.used.rows[:1], len(rows.cells)))
        new = evaluate(layout, values, Replicate(outcome.name, law, ()), frame, seed, settings)
        expected = evaluate(layout, values, law, frame, seed, settings, lambda bound: bound.expectation())
        if len(bad := np.flatnonzero(np.isnan(new).any(axis=0))):
            what = f"`{outcome.name}` cannot be predicted in {rows.rows(bad)}: its arguments are invalid there."
            raise InputError(
                what, "Look for a log of 0, or a probability or a scale that leaves its range.", Where(table.name)
            )
        chances = [
            evaluate(layout, values, law, frame, seed, settings, partial(_chance, k + 1)).mean(axis=0)
            for k in range(len(labels))
        ]
        return np.column_stack([*(of_draws(draws, interval)[:, [0, 1, 3, 4]] for draws in (new, expected)), *chances])

    whole = {name: Cells(table, name, analysis.dataset[name].cells.levels) for name in names}
    with np.errstate(all="ignore"):
        results = np.vstack(parallel_map(block, range(0, len(table.cells), step), "Predicting"))
    titles = [f"{outcome.name}{kind}_{part}" for kind in ("", "_expected") for part in ("mean", "sd", "lower", "upper")]
    return dict(zip([*titles, *(f"{outcome.name}_p_{label}" for label in labels)], results.T))


def _chance(value: int, law: Family) -> np.ndarray:
    return np.exp(law.log_density(np.float64(value)))


def _with_needed_columns(analysis: Analysis, law: Law, table: Table) -> tuple[Table, list[str]]:
    """Every row is a new `row`. The columns that groups' priors use are needed only if a group is unseen."""
    dataset, layout = analysis.dataset, analysis.layout
    if ROW not in dataset.names:
        table = replace(table, cells=table.cells.assign(**{ROW: NEW}))
    indexes = {column for name in analysis.parts.ancestors(law.unknowns) for column in analysis.unknowns[name].key}
    known = {name: set(dataset[name].index_labels.names) for name in indexes if name in table.cells and name in dataset}
    unseen = {
        name for name, labels in known.items() if not labels.issuperset(Cells(table, name, []).index_labels.names)
    }
    uses = free_uses(law, analysis.parts, set(), unseen)[0]
    if lacking := sorted({use.column for use in uses if use.column not in table.cells and layout.varies(use, ())}):
        fix = (
            suggest(lacking[0], table.cells.columns)
            or "Add it. For a group that was not in the data, give any new label."
        )
        raise InputError(
            f"the new data lack {listing(f'`{name}`' for name in lacking)}, which the model needs.",
            fix,
            Where(table.name),
        )
    return table, sorted({use.column for use in uses if use.column in table.cells})
