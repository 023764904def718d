"""Quantities with a value for each level: figures, and tables in which every level can be found."""

from collections.abc import Set
from functools import partial

import pandas as pd

from bayesmodels.catalog.domains import REAL
from bayesmodels.model.plate_keys import Of, PlateKey
from bayesmodels.plots import posterior as plots
from bayesmodels.report.blocks import Block, Figure, Folded, Panel, Paragraph, Table
from bayesmodels.report.naming import axis_name, chance_of, level_name, plain_name
from bayesmodels.report.wording import centres, centres_caption, in_a_cell, is_yes_no, joined, with_size
from bayesmodels.results.description.levels import member_order, sample_sizes
from bayesmodels.results.fit import Fit
from bayesmodels.results.rounding import brief

MOST_FORESTS = 6
MOST_NAMED = 30
MOST_CELLS = 20_000
"""Of the tables of one plate, which come to about 2 MB."""


def figure(fit: Fit) -> Figure:
    analysis, model, panels = fit.analysis, fit.model, []
    drawn = {*model.functions, *(name for name, unknown in model.unknowns.items() if unknown.starts)}  # elsewhere
    names = [name for name, quantity in model.reported.items() if quantity.plate.size > 1 and name not in drawn]
    is_ranked = False
    for name in names[:MOST_FORESTS]:
        key = model.shown[name]
        if (table := _estimates(fit, name)).empty:
            continue
        ends = table["mean"].to_numpy().argsort()[[0, -1]]
        lowest, highest = (f"{table.index[end]} at {brief(table['mean'].iloc[end])}" for end in ends)
        axis = _title(fit, name)
        alt = f"The {len(table):,} levels of {axis}, from {lowest} to {highest}."
        # Coefficients are read against 0, as is anything that can have either sign.
        is_signed = key.kind is Of.ENTRIES and name in model.unknowns and model.priors[name].support is REAL
        zero = 0.0 if is_signed or table["lower"].min() < 0 < table["upper"].max() else None
        if len(table) > MOST_NAMED:
            members = _members(fit, key)
            draw = partial(
                plots.ranked, table=table.rename(partial(level_name, members)), name=axis, unit=members, reference=zero
            )
            is_ranked = True
        else:
            if "rows" in table:
                table = table.set_axis(list(map(with_size, table.index, table["rows"])))
            title = _members(fit, key) if key.indices else ""
            draw = partial(plots.forest, table=table, name=axis, reference=zero, title=title)
        panels.append(Panel(f"levels-{name}", alt, draw))
    caption = f"{centres_caption(analysis)} Any n is a number of rows, and any dotted line is 0."
    if is_ranked:
        caption += " A ranked axis names its first, middle and last levels; find the others in the tables below."
    return Figure(panels, caption)


def _estimates(fit: Fit, name: str) -> pd.DataFrame:
    """By the levels' names, in their order."""
    plate = fit.model.reported[name].plate
    table = fit.summary.loc[fit.model.element_names(name)]
    table = table.assign(mean=centres(table))[["mean", "lower", "upper"]]
    if is_yes_no(fit.analysis, name):
        table = table.assign(lower=table["mean"], upper=table["mean"])
    if (sizes := sample_sizes(fit.model, plate.key)) is not None:
        table["rows"] = sizes
    return table.set_axis(plate.labels).iloc[member_order(plate)].dropna()


def _members(fit: Fit, key: PlateKey) -> str:
    """What a member of the plate is called."""
    indices = " by ".join(plain_name(fit.analysis, index) for index in key.indices)
    return indices or ("row" if key.kind is Of.GAPS else "entry")


def _title(fit: Fit, name: str) -> str:
    if not is_yes_no(fit.analysis, name):
        return axis_name(fit.analysis, name)
    # Or a site's state would read like its chance before the visits.
    return f"{chance_of(fit.analysis, name)}, given the data" if fit.model.outcomes else chance_of(fit.analysis, name)


def tables(fit: Fit, listed: Set[str]) -> list[Block]:
    """One for each plate, with the quantities that are not `listed` elsewhere."""
    by_plate: dict[PlateKey, list[str]] = {}
    for name, key in fit.model.shown.items():
        if name not in listed and not key.is_single:
            by_plate.setdefault(key, []).append(name)
    return [_of_plate(fit, key, names) for key, names in by_plate.items()]


def _of_plate(fit: Fit, key: PlateKey, names: list[str]) -> Folded:
    analysis, plate = fit.analysis, fit.model.plates[key]
    order = member_order(plate)[: max(MOST_CELLS // len(names), 1)]
    labels = plate.label_columns or {_members(fit, key): plate.labels}
    header = [plain_name(analysis, index) for index in labels]
    columns = [[own[member] for member in order] for own in labels.values()]
    if (sizes := sample_sizes(fit.model, key)) is not None:
        header.append("Rows")
        columns.append([f"{size:,}" for size in sizes[order]])
    for name in names:
        rows, is_chance = fit.summary.loc[plate.names(name)].iloc[order].to_dict("records"), is_yes_no(analysis, name)
        header.append(_title(fit, name))
        columns.append([in_a_cell(row, is_chance) for row in rows])
    note = f"Probabilities, or means with their {analysis.config.interval}. `summary.csv` has every digit"
    note += "." if len(order) == plate.size else f", and the {plate.size - len(order):,} levels that are not here."
    if any(is_yes_no(analysis, name) for name in names):
        note += f" A simulated probability of 0 or 1 says only that all {fit.result.size:,} draws agree."
    title = f"{joined(names)}, for each {_members(fit, key)} ({plate.size:,})"
    return Folded(title, [Table(header, list(zip(*columns)), left=len(labels)), Paragraph(note, is_note=True)])
