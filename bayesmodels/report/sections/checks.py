"""Prior and posterior predictive checks."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from bayesmodels.frontend.analysis import Analysis
from bayesmodels.plots import checks as plots
from bayesmodels.report.blocks import Block, Figure, Heading, Panel, Paragraph, Table
from bayesmodels.report.findings import Findings
from bayesmodels.report.sections import goodness
from bayesmodels.report.wording import outcome_name
from bayesmodels.results.rounding import brief
from bayesmodels.results.simulation.predictive import SURPRISE, Check
from bayesmodels.results.simulation.selection import selected_predictors
from bayesmodels.results.simulation.stopping import stopped_outcomes
from bayesmodels.results.units import is_date

LEAD = (
    "Data simulated from the priors should be plausible and should cover the real data. "
    "Data simulated from the posterior should look like them."
)
NOT_WITH_ADDED_ROWS = "With `augment`, the checks include the added levels, and there is no prior predictive."

NOT_WHEN_SELECTED = (
    "`{}` is not checked: how often it is blank changes with an outcome. That does not harm the fit, but its known "
    "values are not a fair sample."
)
NOT_WHEN_STOPPED = (
    "`{}` is not checked: what was detected seems to have decided how often a site was visited, as in a removal "
    "design. That does not harm the fit, but simulated surveys would have had other visits."
)


class Look(NamedTuple):
    draw: Callable[..., None]
    x: str
    y: str
    caption: str
    """In these three, `{}` stands for the outcome."""


_LOOKS = {
    "rows": Look(plots.rows, "row", "{}", "each observation beside what the fitted model simulates for it"),
    "zeros": Look(plots.bars, "{}", "rows", "the number of zeros, which the other panels leave out"),
    "histogram": Look(plots.bars, "{}", "rows", "a histogram of the data, whose end bars take in the tails"),
    "rootogram": Look(plots.rootogram, "{}", "rows", "a rootogram of the counts, whose end bars take in the tails"),
    "classes": Look(plots.bars, "{}", "rows", "how often each value occurs"),
    "calibration": Look(
        plots.calibration,
        "predicted probability",
        "observed share",
        "calibration, with the rows binned by their predicted probability",
    ),
    "histories": Look(
        plots.rootogram,
        "detection history",
        "histories",
        "detection histories, in the order of the rows, at the sites with the usual number of visits",
    ),
    "detections": Look(
        plots.rootogram, "detections in a history", "histories", "the number of detections in each history"
    ),
    "survival": Look(plots.survival, "{}", "share above", "the Kaplan–Meier curve, or Turnbull's for intervals"),
}


def blocks(findings: Findings) -> list[Block]:
    analysis, model = findings.fit.analysis, findings.fit.model
    if not model.outcomes:
        return []
    found: list[Block] = [Paragraph(NOT_WITH_ADDED_ROWS if model.has_added_rows else LEAD)]
    if model.improper:
        found.append(Paragraph("Nothing can be simulated from an improper prior, so only the posterior is checked."))
    found += [Paragraph(NOT_WHEN_STOPPED.format(name)) for name in stopped_outcomes(model)]
    found += [Paragraph(NOT_WHEN_SELECTED.format(name)) for name in selected_predictors(model)]
    outcomes = dict.fromkeys([*findings.goodness.table["outcome"], *findings.checks])
    for outcome in outcomes:
        if len(outcomes) > 1:
            found.append(Heading(outcome_name(analysis, outcome)))
        if check := findings.checks.get(outcome):
            found += [_figure(analysis, check), *_under_priors(analysis, check)]
        found += goodness.of_outcome(analysis, findings.goodness, outcome)
    return found


def _figure(analysis: Analysis, check: Check) -> Figure:
    name, rows = outcome_name(analysis, check.outcome), analysis.model.plate_of(check.outcome).size
    dated, others = is_date(analysis, check.outcome), f"{name}, if not 0" if "zeros" in check.tables else name
    panels, caption = [], ""
    if check.prior is not None:
        x, y = (f"{name}: share of 1s", "share of data sets") if check.is_binary else (others, "share of values")
        draw = partial(plots.prior_predictive, table=check.prior, seen=check.observed_range, x_name=x, y_name=y)
        alt = f"What the priors imply for {x}, beside the data."
        panels.append(Panel(f"prior-predictive-{check.outcome}", alt, draw, (dated, False)))
        caption = "Prior predictive: data simulated from the priors. "
        if check.invalid:
            caption += f"It leaves out {brief(100 * check.invalid, 2)}% of the values, which could not be simulated. "
    for kind, table in check.tables.items():
        look = _LOOKS[kind]
        inside = table["observed"].between(table["lower"], table["upper"]).sum()
        alt = f"For {name}, {look.caption}. {inside} of {len(table)} values lie within the simulated range."
        x = look.x.format(name if kind == "zeros" else others)
        draw = partial(look.draw, table=table, x_name=x, y_name=look.y.format(name))
        dates = dated and look.x == "{}" and table["x"].dtype.kind == "f", dated and look.y == "{}"
        panels.append(Panel(f"{kind}-{check.outcome}", alt, draw, dates))
    caption += f"Posterior predictive: {'; and '.join(_LOOKS[kind].caption for kind in check.tables)}."
    caption += " Blue covers the central 95% of the simulated data sets."
    if check.rows < rows:
        caption += f" The figure uses a random {check.rows:,} of the {rows:,} rows."
    return Figure(panels, caption)


def _under_priors(analysis: Analysis, check: Check) -> list[Block]:
    surprises, rows = check.surprises("prior"), []
    for name, row in check.statistics.dropna(subset="prior_tail").iterrows():
        ends = [row["prior_lower"], row["prior_upper"]]
        numbers = goodness.numbers(analysis, check.outcome, str(name), row["observed"], ends)
        rows.append([goodness.title(str(name)) + (" *" if name in surprises else ""), *numbers])
    found: list[Block] = [Table(["Statistic", "Observed", "From the priors, central 95%"], rows)] if rows else []
    if surprises:
        note = f"* Fewer than {SURPRISE:.1%} of the data sets simulated from the priors are as far out as the data."
        found.append(Paragraph(note, is_note=True))
    return found
