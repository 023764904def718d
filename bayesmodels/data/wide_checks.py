"""Refuses a wide sheet that can be read, but whose rows or visits this model would take for others."""

import numpy as np

from bayesmodels.data.patterns import VISIT, visit_numbers
from bayesmodels.data.tables import Table
from bayesmodels.data.wide import SHEET_ROW, Wide, is_starred
from bayesmodels.errors import InputError, Where, listing


def check_site_numbers(sheet: Table) -> None:
    """Where `site` numbers the rows, a blank one may be a site, unless all the others have a label or a predictor."""
    is_double_spaced = len(sheet.blank_rows) >= max(len(sheet.cells) - 1, 2)
    others = sheet.cells.drop(columns=["site", SHEET_ROW])
    if sheet.blank_rows and not is_double_spaced and not (others != "").all().any():
        what = f"row {sheet.blank_rows[0]} is blank, so it could be a site with no visits, or only a gap."
        raise InputError(what, "For a site, write NA in it or add a column `site`. Remove a gap.", Where(sheet.name))


def check_row_names(sheet: Table) -> None:
    """For a model with a table of sites' labels. Where `site` numbers the rows, that table may go by their names."""
    if sheet.row_names and all(map(str.isdecimal, sheet.row_names)):
        what = f"the rows are named {listing(sheet.row_names)}, but `site` would number them 1, 2, ... in their order."
        fix = "If the table under `tables` goes by these names, give them the title `site`. If not, remove them."
        raise InputError(what, fix, Where(sheet.name))


def check_even_steps(tables: list[Table], wide: Wide) -> None:
    """For a model that lags `visit`, which counts the columns. Between `y2002` and `y2005` lie three steps."""
    for name, headers in (entry for table in tables for entry in table.stacked.items()):
        source = wide[name][0]
        if is_starred(wide[name]) and len(set(np.diff(visit_numbers(headers)) % 100)) > 1:
            what = f"the columns {listing(headers)} are unevenly spaced, but a lag would take each for one step."
            fix = f"To count by their numbers, write {source.text[:-1]}{{visit}}."
            raise InputError(what, fix, source.locate())


def check_visits_as_fitted(new: list[Table], fitted: list[Table], wide: Wide) -> None:
    """For a model that reads `visit`, which counts the columns. Of `y2` and `y3`, the first would pass for visit 1."""
    of_fit = {name: headers for table in fitted for name, headers in table.stacked.items()}
    for table in new:
        for name in filter(lambda name: is_starred(wide[name]), table.stacked):
            for visit, (header, known) in enumerate(zip(table.stacked[name], of_fit.get(name, ())), start=1):
                if visit_numbers([header]) != visit_numbers([known]):
                    what = f"the column `{header}` would be taken for visit {visit}, which in the fit is `{known}`."
                    fix = f"Add `{known}` and leave it blank, or give a row for each visit, with a column `{VISIT}`."
                    raise InputError(what, fix, Where(table.name))
