"""The estimates: a table, densities, fitted curves, groups, and the posterior as the rows arrive."""

from functools import partial

import numpy as np

from bayesmodels.plots import posterior as plots
from bayesmodels.report.blocks import Block, Figure, Panel, Paragraph, Table
from bayesmodels.report.findings import Findings
from bayesmodels.report.naming import axis_name, meaning
from bayesmodels.report.sections import effects, functions, groups, trajectories
from bayesmodels.report.wording import mass, summarised
from bayesmodels.results.description.densities import densities
from bayesmodels.results.description.levels import members_of
from bayesmodels.results.description.updating import updating
from bayesmodels.results.fit import Fit
from bayesmodels.results.units import is_date

MOST_DENSITIES = 8
FEW_LEVELS = 3
MOST_LISTED = 12
MOST_ROWS = 60


def blocks(findings: Findings) -> list[Block]:
    fit = findings.fit
    figures = [
        _densities(findings),
        trajectories.figure(fit),
        *functions.figures(fit),
        *effects.figures(fit),
        groups.figure(fit),
        _updating(fit),
    ]
    return [*estimates(fit), *(figure for figure in figures if figure.panels), *groups.tables(fit, set(_listed(fit)))]


def _listed(fit: Fit) -> list[str]:
    """The names in the table of estimates: every single number, then those with few levels while there is room."""
    reported = fit.model.reported
    names = [name for name, quantity in reported.items() if quantity.plate.key.is_single]
    room = MOST_ROWS - len(names)
    for name, quantity in reported.items():
        if not quantity.plate.key.is_single and quantity.plate.size <= min(MOST_LISTED, room):
            names.append(name)
            room -= quantity.plate.size
    return names


def estimates(fit: Fit) -> list[Block]:
    analysis = fit.analysis
    labels = [label for name in _listed(fit) for _, label in members_of(fit.model, name)]
    header, left = ["Quantity", "Mean", "SD", str(analysis.config.interval)], 1
    rows = [[str(label), *summarised(row)] for label, row in fit.summary.loc[labels].iterrows()]
    if any(meanings := [meaning(analysis, label) for label in labels]):
        header, *rows = ([name, own, *rest] for (name, *rest), own in zip([header, *rows], ["Meaning", *meanings]))
        left = 2
    kind = "narrowest interval" if analysis.config.interval.kind == "hdi" else "equal-tailed interval"
    note = f"The {analysis.config.interval} is the {kind} that holds {mass(fit.analysis)} of the probability."
    if more := len(fit.summary) - len(rows):
        note += f" `summary.csv` has {more:,} more rows, one for each level."
    table: list[Block] = [Table(header, rows, left)] if rows else []
    return [*table, Paragraph(note, is_note=True)] if len(fit.summary) else []


def _densities(findings: Findings) -> Figure:
    fit, analysis, panels, shown = findings.fit, findings.fit.analysis, [], set()
    # A few levels count as single numbers, such as the two arms of a trial.
    few = [name for name, quantity in fit.model.reported.items() if quantity.plate.size <= FEW_LEVELS]
    singles = [
        (name, position, label)
        for name in sorted(few, key=lambda name: (name not in fit.model.unknowns, not fit.model.shown[name].is_single))
        for position, label in members_of(fit.model, name)
        if fit.summary.at[label, "sd"] != 0
    ]
    for name, position, label in singles[:MOST_DENSITIES]:
        if (table := densities(fit, name, findings.best, position)).empty:
            continue
        row = fit.summary.loc[label]
        mean, _, interval = summarised(row)
        names = {"prior": "prior (improper)"} if name in analysis.model.improper else {}
        names |= {} if analysis.model.outcomes else {"posterior": "prior"}
        expr = fit.model.reported[name].expr
        axis = axis_name(analysis, label)
        draw = partial(plots.density, table=table, name=axis, interval=(row["lower"], row["upper"]), names=names)
        middle = f"mean {mean}" if np.isfinite(row["mean"]) else mean
        alt = f"The distribution of {label}, with {middle} and {analysis.config.interval} {interval}."
        panels.append(Panel(f"posterior-{label}", alt, draw, (is_date(analysis, expr), False)))
        shown |= {*table, "bars" if table.attrs["discrete"] else "lines"}
    caption = "What was believed before the data, and after." if "prior" in shown else "The posterior."
    caption = caption if analysis.model.outcomes else "The priors."
    if "lines" in shown:
        caption += f" The shaded area is the {analysis.config.interval}."
    if "likelihood" in shown:
        caption += " The likelihood is rescaled to fit"
        caption += "; it is the Normal approximation to each profile." if len(findings.best.curves) > 1 else "."
    if len(singles) > MOST_DENSITIES:
        caption += f" The first {MOST_DENSITIES} quantities are drawn."
    return Figure(panels, caption)


def _updating(fit: Fit) -> Figure:
    if not (found := updating(fit)):
        return Figure([], "")
    name, last = found.name, int(found.path["rows"].iloc[-1])
    early = found.path[found.path["rows"].isin(found.stages.columns[-3:])]
    low, high = early["lower"].min(), early["upper"].max()
    view = (low - 0.3 * (high - low), high + 0.3 * (high - low))
    # The first rows of a vague prior are so wide that the rest would be a line.
    widths = found.path["upper"] - found.path["lower"]
    path = found.path[widths <= np.maximum(60 * widths.iloc[-1], widths.median())]
    axis = axis_name(fit.analysis, name)
    stages = partial(plots.stages, table=found.stages, name=axis, span=view)
    interval, dated = partial(plots.path, table=path, name=axis), is_date(fit.analysis, fit.model.reported[name].expr)
    panels = [
        Panel(
            "updating", f"The posterior of {name} after several numbers of rows, up to {last}.", stages, (dated, False)
        ),
        Panel("updating-interval", f"The interval of {name} after each row.", interval, (False, dated)),
    ]
    rows = "the rows" if last == fit.analysis.rows_used else f"the first {last:,} rows"
    caption = f"The posterior as {rows} arrive, and its central {mass(fit.analysis)} interval."
    return Figure(panels, caption + " Each posterior is the next row’s prior.")
