"""Reads the table that is to be predicted. A wide sheet becomes a row for each of its visits."""

from collections.abc import Collection
from dataclasses import field, replace

import numpy as np
import pandas as pd

from bayesmodels.data.column import Column
from bayesmodels.data.dataset import Dataset
from bayesmodels.data.patterns import VISIT, sheet_column
from bayesmodels.data.sources import Data, read_data
from bayesmodels.data.tables import Table, cell_text, from_frame
from bayesmodels.data.types import Kind
from bayesmodels.data.wide import SHEET_ROW, Wide, entries_in, indexes_of, lengthened
from bayesmodels.data.wide_checks import check_visits_as_fitted
from bayesmodels.errors import InputError, Where, listing
from bayesmodels.records import frozen


@frozen()
class NewData:
    table: Table
    is_lengthened: bool = False
    numbered_sites: bool = False
    """Whether `site` only numbers the rows of a sheet, and so names none of the fitted sites."""
    notes: list[str] = field(default_factory=list)


def read_new_data(data: Data, fitted: Dataset, wide: Wide, outcomes: Collection[str]) -> NewData:
    patterns = {sheet_column(source) for sources in wide.values() for source in sources}
    wanted = fitted.columns_read() | patterns
    # A scenario may well be called `average`.
    table = from_frame(data, "the data frame", wanted) if isinstance(data, pd.DataFrame) else read_data(data, wanted)
    if table.cells.empty:
        raise InputError("there are no rows to predict.", "", Where(table.name))
    unstacked = {name: wide[name] for name in wide if name not in table.cells}
    if not (entries := entries_in(table, unstacked, fitted.tables)):
        return NewData(table)
    tables = lengthened([table], entries, wanted)
    if VISIT in fitted.columns_read():
        check_visits_as_fitted(tables, fitted.tables, entries)
    long, notes = _joined(*tables), []
    if predictors := [name for name in long.stacked if name not in outcomes and name in fitted.columns_read()]:
        dataset = fitted.alike(long)
        is_missed = np.all([_is_missing(dataset[name]) for name in predictors], axis=0)
        if is_missed.any() and not is_missed.all():
            long = replace(long, cells=long.cells[~is_missed], stacked={})
            blank = listing(f"`{name}`" for name in predictors)
            notes.append(f"Visits with no {blank} are left out: {is_missed.sum():,} in all.")
            if lost := len(table.cells) - long.cells.index.nunique():
                fix = f"To predict for those too, give a table without {blank}."
                notes.append(f"So are the sheet's rows that have no other visit: {lost:,} in all. {fix}")
    return NewData(long, True, "site" in long.cells and "site" not in table.cells and not _has_sites(entries), notes)


def _is_missing(column: Column) -> np.ndarray:
    """Measurements are not read as labels, among which 1.1 could be a lost 1.10."""
    if column.kind is Kind.LABEL:
        return column.labels.codes < 0
    cells = column.reading.cells
    return ~cells.present(column.type.missing)[cells.codes]


def _has_sites(entries: Wide) -> bool:
    """Whether the sheet names them: in an entry of their own, or in headers such as `count_{site}`."""
    return "site" in (*entries, *indexes_of(entries))


def _joined(sheet: Table, *stacked: Table) -> Table:
    """The rows of the finest table, with the columns of the others in front."""
    finest = stacked[-1]
    cells = finest.cells
    for coarser in reversed([sheet, *stacked[:-1]]):
        cells = coarser.cells.merge(cells, how="right", on=[name for name in coarser.cells if name in finest.cells])
    cells = cells.drop(columns=SHEET_ROW).set_axis(finest.cells.index)
    counts = [name for name in cells if name in ("site", *finest.cells) and cells[name].dtype.kind == "f"]
    return replace(
        finest, cells=cells.assign(**{name: _as_text(cells[name]) for name in counts}), repeated=sheet.repeated
    )


def _as_text(numbers: pd.Series) -> pd.Series:
    """So that the first visit is written back as 1, and not as 1.0."""
    return numbers.map(cell_text).astype(str)
