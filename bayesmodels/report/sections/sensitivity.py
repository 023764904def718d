"""Whether the answers hang on the priors."""

from functools import partial

import numpy as np
import pandas as pd

from bayesmodels.config.schema import BASELINE
from bayesmodels.plots import posterior as plots
from bayesmodels.report.blocks import Block, Figure, Folded, Heading, Panel, Paragraph, Status, Table
from bayesmodels.report.findings import Findings
from bayesmodels.report.naming import answer_axis
from bayesmodels.report.wording import centres, centres_caption, changes, counted, first_few, in_a_cell
from bayesmodels.results.fit import Fit
from bayesmodels.results.rounding import brief
from bayesmodels.results.sensitivity.conclusions import asked_by_name
from bayesmodels.results.sensitivity.power import THRESHOLD
from bayesmodels.results.units import date_writer

MOST_PANELS = 6
MOST_VARIANTS = 24
MOST_POWER_ROWS = 15
FEW_POWER_ROWS = 6


def blocks(findings: Findings) -> list[Block]:
    fit, sweep = findings.fit, findings.sweep
    found = failures([problem for problem in sweep.problems if not problem.startswith(f"Under `{BASELINE}`")])
    if fit.analysis.config.variants:
        found += _variants(fit, sweep.table)
    elif fit.model.fitted:
        found.append(Paragraph("The config tries no other priors. List some under `sensitivity` to see their effect."))
    return found + _power(sweep.power)


def failures(problems: list[str]) -> list[Block]:
    if not problems:
        return []
    return [Status("bad", "Some variants failed their checks.", "", first_few(problems, "sweep.json"))]


def _variants(fit: Fit, table: pd.DataFrame) -> list[Block]:
    analysis, variants = fit.analysis, fit.analysis.config.variants
    shifts = table.assign(size=table["shift"].abs().fillna(0))
    furthest = shifts[shifts["variant"] != BASELINE].groupby("variant")["size"].max().nlargest(MOST_VARIANTS)
    shown = [label for label in variants if label in furthest.index]
    table = table[table["variant"].isin([BASELINE, *shown])]
    most_moved = shifts.groupby("quantity")["size"].max().reindex(fit.main_labels or fit.summary.index)
    most_moved = most_moved.drop(asked_by_name(fit), errors="ignore")
    quantities = list(dict.fromkeys([*fit.answers, *most_moved.sort_values(ascending=False).index]))[:MOST_PANELS]
    panels, columns = [], {}
    for quantity in quantities:
        rows = table[table["quantity"] == quantity].drop_duplicates("variant", keep="last").set_index("variant")
        asked = fit.answers.get(quantity)
        is_chance, as_date = bool(asked and asked.is_probability), date_writer(analysis, quantity)
        known = rows[np.isfinite(centres(rows))]
        columns[quantity] = {label: in_a_cell(row, is_chance, as_date) for label, row in known.iterrows()}
        rows = rows.assign(mean=centres(rows))
        axis = answer_axis(analysis, quantity, is_chance)
        draw = partial(
            plots.chances if is_chance else plots.forest, table=rows, name=axis, reference=rows["mean"].iloc[0]
        )
        lowest, highest = map(as_date or brief, (rows["mean"].min(), rows["mean"].max()))
        alt = f"{quantity} under each variant: from {lowest} to {highest}."
        panels.append(Panel(f"sensitivity-{quantity}", alt, draw, (bool(as_date), False)))
    caption = f"{centres_caption(analysis)} A probability has no interval."
    caption += " The dotted line is the baseline: the model as written."
    if not table["trustworthy"].all():
        caption += " A cross marks a fit that failed its checks."
    numbers = [[label, *(cells.get(label, "") for cells in columns.values())] for label in [BASELINE, *shown]]
    lead = f"The analysis was repeated under {counted(len(variants), 'variant')}."
    if len(shown) < len(variants):
        lead += f" These are the {len(shown)} that move it most."
    return [
        Paragraph(lead + " `sweep.csv` has every quantity under every variant."),
        Table(["Variant", "Changes"], [[label, changes(variants[label])] for label in shown], left=2),
        Figure(panels, caption),
        Folded("The figure as numbers", [Table(["Variant", *columns], numbers)]),
    ]


def _rounded_down(sensitivity: float) -> str:
    """A third decimal would be Monte Carlo noise. Down, so that none seems to reach the threshold and does not."""
    return f"{np.floor(100 * sensitivity) / 100:.2f}"


def _power(power: pd.DataFrame) -> list[Block]:
    if power.empty or (power := power.dropna(subset="prior")).empty:
        return []
    shown = power[power.index.isin(power["prior"].nlargest(MOST_POWER_ROWS).index)]
    rows = [
        [quantity, diagnosis or "not moved by the priors’ weight", _rounded_down(prior), _rounded_down(likelihood)]
        for quantity, prior, likelihood, diagnosis in shown[["quantity", "prior", "likelihood", "diagnosis"]].to_numpy()
    ]
    note = (
        "How far each posterior moves when the priors, or the likelihood, count slightly more or less "
        f"(Kallioinen et al. 2024). A quantity is sensitive to the priors from {THRESHOLD} on, in the Prior column."
    )
    if len(shown) < len(power):
        note += f" These are the {len(shown)} most sensitive of {len(power):,}."
    table = Table(["Quantity", "Reading", "Prior", "Likelihood"], rows, left=2)
    if len(rows) > FEW_POWER_ROWS and (power["diagnosis"] == "").all():
        verdict = f"None of {len(power):,} quantities is sensitive to the weight of the priors."
        return [Heading("Power-scaling"), Paragraph(verdict), Folded("The numbers", [table, Paragraph(note, True)])]
    return [Heading("Power-scaling"), table, Paragraph(note, is_note=True)]
