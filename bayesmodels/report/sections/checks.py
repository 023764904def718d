"""Prior and posterior predictive checks."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from bayesmodels.analysis.predictive import SURPRISE, Check
from bayesmodels.plots import checks as plots
from bayesmodels.report.blocks import Block, Figure, Heading, Panel, Paragraph, Table
from bayesmodels.report.findings import Findings
from bayesmodels.report.wording import brief, column_name, span


class Look(NamedTuple):
    draw: Callable[..., None]
    x: str
    y: str
    caption: str
    """In these three, `{}` stands for the outcome."""


_LOOKS = {
    "rows": Look(plots.rows, "row", "{}", "each observation beside what the fitted model simulates for it"),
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
        "sites",
        "detection histories, in the order of the rows, at the sites with the usual number of visits",
    ),
    "detections": Look(plots.rootogram, "detections at a site", "sites", "the number of detections at each site"),
    "survival": Look(plots.survival, "{}", "share above", "the Kaplan–Meier curve, which allows for censoring"),
}


def blocks(findings: Findings) -> list[Block]:
    if not findings.checks:
        return []
    analysis = findings.fit.analysis
    found: list[Block] = [
        Paragraph(
            "Data simulated from the priors should be plausible and should cover the real data. "
            "Data simulated from the posterior should look like them."
        )
    ]
    if analysis.improper:
        found.append(Paragraph("Nothing can be simulated from an improper prior, so only the posterior is checked."))
    for outcome, check in findings.checks.items():
        name, rows = column_name(analysis, outcome), analysis.layout.frames[outcome].size
        found += [Heading(name)] * (len(findings.checks) > 1)
        found += [_figure(check, name, rows), *_statistics(check)]
    return found


def _figure(check: Check, name: str, rows: int) -> Figure:
    panels, caption = [], ""
    if check.prior is not None:
        x, y = (f"{name}: share of 1s", "share of data sets") if check.is_binary else (name, "share of values")
        draw = partial(plots.prior_predictive, table=check.prior, seen=check.observed_range, x_name=x, y_name=y)
        low, high = brief(check.prior["left"].iloc[0]), brief(check.prior["right"].iloc[-1])
        panels.append(
            Panel(f"prior-predictive-{check.outcome}", f"What the priors imply for {x}: {low} to {high}.", draw)
        )
        caption = "Prior predictive: what the priors alone imply. "
        if check.invalid:
            caption += f"For {100 * check.invalid:.2g}% of the values they give arguments that are out of range. "
    for kind, table in check.tables.items():
        look = _LOOKS[kind]
        inside = table["observed"].between(table["lower"], table["upper"]).sum()
        alt = f"For {name}, {look.caption}. {inside} of {len(table)} values lie within the simulated range."
        draw = partial(look.draw, table=table, x_name=look.x.format(name), y_name=look.y.format(name))
        panels.append(Panel(f"{kind}-{check.outcome}", alt, draw))
    caption += f"Posterior predictive: {'; and '.join(_LOOKS[kind].caption for kind in check.tables)}."
    caption += " Blue covers the central 95% of the simulated data sets."
    return Figure(
        panels, caption + f" The checks use a random {check.rows:,} of the {rows:,} rows." * (check.rows < rows)
    )


def _statistics(check: Check) -> list[Block]:
    table = check.statistics
    if table.empty:
        return []
    stages = {"prior": "From the priors", "posterior": "From the posterior"}
    stages = {stage: title for stage, title in stages.items() if table[f"{stage}_tail"].notna().any()}
    rows = [
        [
            str(name).capitalize().replace("Sd", "SD"),
            brief(row["observed"]),
            *(
                span(brief(row[f"{stage}_lower"]), brief(row[f"{stage}_upper"]))
                + " *" * (name in check.surprises(stage))
                for stage in stages
            ),
        ]
        for name, row in table.iterrows()
    ]
    note = "Ranges are the central 95% over the simulated data sets."
    if any(map(check.surprises, stages)):
        note += f" * Fewer than {SURPRISE:.1%} of them are as far out as the data."
    return [Table(["Statistic", "Observed", *stages.values()], rows), Paragraph(note, is_note=True)]
