"""Whether the model fits: the verdict, the table of checks, the residuals, and a sentence for the methods."""

from functools import partial

import pandas as pd

from bayesmodels.frontend.analysis import Analysis
from bayesmodels.plots import checks as plots
from bayesmodels.report.blocks import Block, Bullets, Figure, Folded, Panel, Paragraph, Status, Table
from bayesmodels.report.wording import column_name, counted, joined, span, to_places
from bayesmodels.results.goodness.advice import SUMMARIES
from bayesmodels.results.goodness.verdict import FALSE_ALARM, Goodness
from bayesmodels.results.rounding import brief
from bayesmodels.results.units import is_date, writer

MISSES = "The model misses something in the data."
FITS = "The model fits, as far as its checks can tell."
NOT_JUDGED = "The model’s fit was not judged."
NEAR_ZERO = 0.05
"""A lower end under this share of its range keeps its first digit. As 0, it would seem to take in smaller data."""
RANGE_ERROR = 0.022
"""The Monte Carlo error of a limit of the central 95% of 1,000 Normal values, as a share of that range."""
IN_THE_OUTCOMES_UNITS = ("value", "mean", "smallest value", "largest value")
USUALLY_REPORTED = ("MacKenzie-Bailey", "chi-square", "Freeman-Tukey")
MOST_ADVICE = 4
PANELS_UNASKED, MOST_PANELS = 2, 6
MOST_NAMED, MOST_ROWS = 40, 1000


def verdict(goodness: Goodness, is_trusted: bool) -> Status:
    if goodness.fits is False:
        return Status("warn", MISSES, "", _advice(goodness.misfits)[:MOST_ADVICE])
    if not is_trusted:
        return Status("warn", NOT_JUDGED, "That takes a computation that passed its checks.")
    if goodness.fits is None:
        return Status("warn", NOT_JUDGED, "These data allow no check.")
    checks = counted(len(goodness.table), "check")
    return Status("good", FITS, f"It passed {checks} against simulated data, listed under Predictive checks.")


def _advice(misfits: pd.DataFrame) -> list[str]:
    """The plain summaries come last: they show that something is wrong, and the others show what."""
    misfits = misfits.sort_values("statistic", key=lambda names: names.isin(list(SUMMARIES)), kind="stable")
    return [
        f"`{outcome}` fails on {joined(list(rows['statistic']))}. {advice}"
        for (outcome, advice), rows in misfits.groupby(["outcome", "advice"], sort=False)
    ]


def p_text(row: pd.Series) -> str:
    """Never 0 or 1 from sampling, which cannot show that."""
    p, least = row["p_value"], max(1 / row["data_sets"], 0.001)
    if p in (0, 1):
        return f"< {least:.1g}" if p == 0 else f"> {1 - float(f'{least:.1g}'):g}"
    return f"{p:.2f}" if 0.01 <= p <= 0.99 else f"{p:.3f}"


def numbers(analysis: Analysis, outcome: str, statistic: str, observed: float, ends: list[float]) -> tuple[str, str]:
    """A statistic's observed value, and its simulated range."""
    has_units = statistic in IN_THE_OUTCOMES_UNITS
    write, width = writer(analysis, outcome) if has_units else brief, ends[1] - ends[0]
    is_dated = has_units and is_date(analysis, outcome)
    if width > 0 and not is_dated and not all(float(end).is_integer() for end in ends):
        lower, upper = to_places(ends, width / 4, RANGE_ERROR * width)
        if 0 < ends[0] < NEAR_ZERO * width:
            lower = brief(ends[0], 1)
        return write(observed), span(lower, upper)
    return write(observed), span(*map(write, ends))


def title(statistic: str) -> str:
    return "SD" if statistic == "sd" else statistic[0].upper() + statistic[1:]


def _cells(analysis: Analysis, row: pd.Series) -> list[str]:
    ends = [row["lower"], row["upper"]]
    return [*numbers(analysis, row["outcome"], row["statistic"], row["observed"], ends), p_text(row)]


def of_outcome(analysis: Analysis, goodness: Goodness, outcome: str) -> list[Block]:
    table = goodness.table[goodness.table["outcome"] == outcome]
    if table.empty:
        return []
    rows = [
        [f"{title(row['statistic'])} *" if row["misfit"] else title(row["statistic"]), *_cells(analysis, row)]
        for _, row in table.iterrows()
    ]
    note = "p is the share of the simulated data sets whose value is at least the data’s."
    if len(misfits := goodness.misfits[goodness.misfits["outcome"] == outcome]):
        note += f" * Beyond chance, even among {counted(len(goodness.table), 'check')}."
    if outcome in analysis.model.outcomes and (size := table["rows"].min()) < analysis.model.plate_of(outcome).size:
        note += f" But for the plain summaries, the checks use a random {size:,} rows."
    found: list[Block] = [Table(["Check", "Observed", "From the posterior, central 95%", "p"], rows)]
    found.append(Paragraph(f"{note} `checks.csv` says what each check suggests trying.", is_note=True))
    if len(misfits):
        found.append(Bullets(_advice(misfits)))
    return found + _residuals(analysis, goodness, table)


def _residuals(analysis: Analysis, goodness: Goodness, table: pd.DataFrame) -> list[Block]:
    """Against the columns with which they fit worst."""
    panels: list[Panel] = []
    for _, row in table.sort_values("p_value", kind="stable").iterrows():
        key = row["outcome"], row["statistic"]
        if key in goodness.figures and len(panels) < (MOST_PANELS if row["misfit"] else PANELS_UNASKED):
            figure = goodness.figures[key]
            column = figure.attrs["column"]
            draw = partial(plots.residuals, table=figure, x_name=column_name(analysis, column))
            inside = figure["observed"].between(figure["lower"], figure["upper"]).sum()
            alt = f"The residuals of {key[0]} against {column}. {inside} of {len(figure)} lie in the simulated range."
            panels.append(Panel(f"residuals-{key[0]}-{column}", alt, draw, (is_date(analysis, column), False)))
    caption = (
        "Quantile residuals, averaged in bins. Above 0.5, the data are higher than the model expects. "
        "Blue covers the central 95% of the simulated data sets."
    )
    return [Figure(panels, caption)] if panels else []


def for_methods(goodness: Goodness) -> list[str]:
    if goodness.fits is None:
        return []
    table, sentences = goodness.table, []
    for outcome, rows in table.groupby("outcome", sort=False):
        by_name = {row["statistic"]: row for _, row in rows.iterrows()}
        if parts := [
            f"{p_text(by_name[name])} for the {name} statistic" for name in USUALLY_REPORTED if name in by_name
        ]:
            ratio = brief(by_name["overdispersion"]["observed"])
            sentences.append(
                f"For `{outcome}`, the posterior predictive p-value was {joined(parts)}, "
                f"and the overdispersion ratio was {ratio}."
            )
    failed = [f"{row['statistic']} of `{row['outcome']}`" for _, row in goodness.misfits.iterrows()]
    sentences.append(
        f"Of {counted(len(table), 'posterior predictive check')}, held together to a {FALSE_ALARM:.0%} level, "
        + (f"{len(failed)} showed a misfit: {joined(failed)}." if failed else "none showed a misfit.")
    )
    return sentences


def level_counts(goodness: Goodness) -> tuple[list[str], int]:
    """With `by`: the levels that failed a check, the worst first; and how many were checked."""
    return list(goodness.misfits.iloc[:, 0].unique()), goodness.table.iloc[:, 0].nunique()


def verdict_on_levels(goodness: Goodness, column: str) -> Status:
    if goodness.fits is None:
        return Status("warn", NOT_JUDGED, "That takes a trusted fit, of data that allow a check.")
    failed, count = level_counts(goodness)
    if not failed:
        return Status("good", FITS, f"It passed its checks against simulated data at {counted(count, 'level')}.")
    where = f"see the predictive checks of `{column}` {joined([f'“{label}”' for label in failed])}."
    share = f"{len(failed):,} of {counted(count, 'level')} failed a check"
    if goodness.fits:
        return Status("good", FITS, f"{share}, which is within chance for so many: {where}")
    return Status("warn", MISSES, f"{share}: {where}")


def of_levels(analysis: Analysis, goodness: Goodness, column: str) -> list[Block]:
    if goodness.fits is None:
        return [Paragraph("No level was checked. That takes a trusted fit, of data that allow a check.")]
    # By position, since the `by` column may have the name of another.
    table, misfits = (own.iloc[:, 1:].set_index(own.iloc[:, 0]) for own in (goodness.table, goodness.misfits))
    lead = (
        f"Data were simulated from the posterior of {counted(table.index.nunique(), 'level')}, and compared "
        f"with the real data by {joined(list(table['statistic'].unique()), 12)}. "
        + ("These checks failed, the worst first." if len(misfits) else "No check failed.")
    )
    note = f"Even under a right model, up to {FALSE_ALARM:.0%} of the levels fail a check. `checks.csv` has them all."
    if misfits.empty:
        return [Paragraph(lead), Paragraph(note, is_note=True)]
    rows = [
        [str(level), row["outcome"], title(row["statistic"]), *_cells(analysis, row)]
        for level, row in misfits.head(MOST_ROWS).iterrows()
    ]
    listed = Table([column, "Outcome", "Check", "Observed", "Simulated, central 95%", "p"], rows, left=3)
    shown = listed if len(rows) <= MOST_NAMED else Folded(f"{len(rows):,} of the {len(misfits):,} cases", [listed])
    advice = Bullets(_advice(misfits.drop_duplicates(["outcome", "statistic", "advice"]))[:MOST_ADVICE])
    return [Paragraph(lead), shown, advice, Paragraph(note, is_note=True)]
