"""The one page that compares the levels of `by`."""

import math
from collections import defaultdict
from functools import partial

import pandas as pd

from bayesmodels.config.schema import BASELINE
from bayesmodels.inference.posterior import CHAINS
from bayesmodels.plots import posterior as plots
from bayesmodels.report import prose
from bayesmodels.report.blocks import Block, Bullets, Copyable, Figure, Folded, Panel, Paragraph, Status, Table
from bayesmodels.report.naming import answer_axis, level_name, plain_name
from bayesmodels.report.page import Page
from bayesmodels.report.sections import goodness, methods, model, sensitivity
from bayesmodels.report.sections.answers import at_odds
from bayesmodels.report.wording import HOW, centres, centres_caption, counted, first_few, in_a_cell, joined, with_size
from bayesmodels.results.decisions import best_actions
from bayesmodels.results.description.levels import order_of_fits
from bayesmodels.results.description.likelihood import maximum_likelihood
from bayesmodels.results.goodness.verdict import Goodness, goodness_of_fit
from bayesmodels.results.levels import Levels
from bayesmodels.results.rounding import bayes_factor, brief
from bayesmodels.results.sensitivity.conflicts import prior_conflicts
from bayesmodels.results.sensitivity.sweep import Sweep
from bayesmodels.results.units import date_writer
from bayesmodels.system.parallel import parallel_map
from bayesmodels.system.versions import versions

MOST_QUANTITIES = 8
MOST_NAMED = 40
MOST_ROWS = 10_000


def page(levels: Levels, sweep: Sweep) -> Page:
    analysis, checks = levels.analysis, goodness_of_fit(levels)
    verdicts = [_trust(levels), goodness.verdict_on_levels(checks, levels.column), *at_odds(_conflicts(levels))]
    sections = {
        "Answers": [*verdicts, *_compared(levels, _quantities(levels))],
        "Model": [
            Paragraph(f"The same model was fitted to each level of `{levels.column}`."),
            Bullets(_notes(levels)),
            *model.equations(analysis),
        ],
        "Predictive checks": goodness.of_levels(analysis, checks, levels.column),
        "Sensitivity": _sensitivity(levels, sweep),
        "Methods": [
            _methods(levels, checks),
            *methods.provenance(analysis, levels.settings.seed, versions()),
        ],
    }
    return Page(analysis.title, analysis.config.description, sections, files=checks.files())


def _trust(levels: Levels) -> Status:
    total, good = len(levels.analysis.levels), sum(record["trustworthy"] for record in levels.records.values())
    if levels.trustworthy:
        return Status("good", f"The computation passed its checks at all {counted(total, 'level')}.")
    verdict = f"{total - good:,} of {counted(total, 'level')} failed, or should not be trusted."
    return Status("bad", verdict, "The others stand." if good else "", first_few(levels.problems, "fit.json"))


def _conflicts(levels: Levels) -> list[str]:
    def of_level(label: str) -> list[str]:
        fit = levels[label]
        return [f"{label}: {found}" for found in prior_conflicts(fit, maximum_likelihood(fit)).values()]

    trusted = [label for label, record in levels.records.items() if record["trustworthy"]]
    return [sentence for own in parallel_map(of_level, trusted, "Priors checked") for sentence in own]


def _quantities(levels: Levels) -> dict[str, pd.DataFrame]:
    """The single answers, then some of the others and of the parameters, each as a table by level."""
    trust = {label: record["trustworthy"] for label, record in levels.records.items()}
    # By position, since the `by` column may have the name of another.
    summary = levels.summary.iloc[:, 1:].set_index(levels.summary.iloc[:, 0].rename(None))
    summary = summary.assign(is_probability=False)
    is_single = ~summary["parameter"].str.endswith("]")
    singles = [label for label, question in levels.analysis.questions.items() if not question.columns]
    room = max(MOST_QUANTITIES - len(singles), 0)
    found = {name: _by_level(levels, name) for name in [*singles, *_names_in_tables(levels)[:room]]}
    for name, rows in (summary[is_single] if is_single.any() else summary).groupby("parameter", sort=False):
        if len(found) < MOST_QUANTITIES:
            found.setdefault(str(name), rows)
    return {name: rows.assign(trustworthy=rows.index.map(trust)) for name, rows in found.items()}


def _names_in_tables(levels: Levels) -> list[str]:
    """Of the answers to questions that have several. A level may lack some of them."""
    names = dict.fromkeys(name for record in levels.records.values() for name in record["questions"])
    singles = {label for label, question in levels.analysis.questions.items() if not question.columns}
    return [name for name in names if name not in singles]


def _by_level(levels: Levels, name: str) -> pd.DataFrame:
    answers = {level: r["questions"][name] for level, r in levels.records.items() if name in r["questions"]}
    return pd.DataFrame(answers).T.astype(float).rename(columns={"mcse": "mcse_mean"})


def _tables(levels: Levels) -> list[Block]:
    """The answers to questions that have several, of which the comparison has room for only a few."""
    rows: list[list[str]] = []
    for name in _names_in_tables(levels):
        if len(rows) > MOST_ROWS:
            break
        as_date = date_writer(levels.analysis, name)
        for level, row in _by_level(levels, name).iterrows():
            rows.append([name, _marked(levels, level), in_a_cell(row, bool(row["is_probability"]), as_date)])
    if not rows:
        return []
    title = f"The first {MOST_ROWS:,} answers" if len(rows) > MOST_ROWS else f"All {counted(len(rows), 'answer')}"
    table = Table(["Question", levels.column, "Answer"], rows[:MOST_ROWS], left=2)
    return [Folded(f"{title} to the questions that are tables", [table])]


def _marked(levels: Levels, level: str) -> str:
    return level if levels.records[level]["trustworthy"] else f"{level} (not to be trusted)"


def _compared(levels: Levels, quantities: dict[str, pd.DataFrame]) -> list[Block]:
    analysis, panels, columns = levels.analysis, [], {}
    order, unit = order_of_fits(analysis.levels, levels.column), plain_name(analysis, levels.column)
    names = {level: level_name(unit, level) for level in levels.records}
    sized = {level: with_size(names[level], record["rows_used"]) for level, record in levels.records.items()}
    for name, rows in quantities.items():
        is_chance, as_date = bool(rows["is_probability"].iloc[0]), date_writer(analysis, name)
        axis = answer_axis(analysis, name, is_chance)
        columns[axis] = {level: in_a_cell(row, is_chance, as_date) for level, row in rows.iterrows()}
        rows = rows.assign(mean=centres(rows)).loc[[level for level in order if level in rows.index]]
        if len(rows) <= MOST_NAMED:
            draw = partial(plots.chances if is_chance else plots.forest, table=rows.rename(sized), name=axis)
            dates = bool(as_date), False
        else:
            draw = partial(plots.ranked, table=rows[rows["trustworthy"]].rename(names), name=axis, unit=unit)
            dates = False, bool(as_date)
        lowest, highest = map(as_date or brief, (rows["mean"].min(), rows["mean"].max()))
        alt = f"{name} for each {levels.column}: from {lowest} to {highest}."
        panels.append(Panel(f"levels-{name}", alt, draw, dates))
    for label in levels.analysis.config.hypotheses:
        columns[f"Bayes factor: {label}"] = {k: _factor(r["hypotheses"][label]) for k, r in levels.records.items()}
    if levels.analysis.decisions:
        columns["Best action"] = {
            level: " or ".join(best_actions(record["decisions"])) for level, record in levels.records.items()
        }
    lines = [
        [_marked(levels, level), f"{record['rows_used']:,}"] + [cells.get(level, "") for cells in columns.values()]
        if (record := levels.records.get(level))
        else [f"{level} (could not be fitted)", "", *("" for _ in columns)]
        for level in order
    ]
    table, is_short = Table([unit, "Rows", *columns], lines), len(levels.records) <= MOST_NAMED
    caption = f"{centres_caption(analysis)} A probability has no interval. Any n is a number of rows."
    if not all(record["trustworthy"] for record in levels.records.values()):
        caption += " A cross marks a fit that failed its checks." if is_short else " Failed fits are left out."
    return [
        Figure(panels[:MOST_QUANTITIES], caption),
        table if is_short else Folded(f"The numbers, for {len(lines):,} levels", [table]),
        *_tables(levels),
        Paragraph(
            "`summary.csv` and `answers.csv` have every number, and `levels` has each level’s fit.", is_note=True
        ),
    ]


def _factor(found: dict[str, float | None]) -> str:
    """A saved record has null for any log that is not finite. Only a hypothesis that is ruled out then has an error."""
    log, error = found["log_bf"], found["mcse"]
    if error is None:
        return bayes_factor(math.nan)
    return bayes_factor(-math.inf if log is None else log, error)


def _sensitivity(levels: Levels, sweep: Sweep) -> list[Block]:
    found: list[Block] = [Bullets(first_few(sweep.conclusions, "sweep.json"))]
    known = set(levels.problems)
    return found + sensitivity.failures(
        [p for p in sweep.problems if p not in known and f": Under `{BASELINE}`" not in p]
    )


def _notes(levels: Levels) -> list[str]:
    """Each of the levels' notes once, with the levels that have it."""
    having = defaultdict[str, list[str]](list)
    for label, record in levels.records.items():
        for note in record["notes"]:
            having[note].append(label)
    notes = [note if len(own) == len(levels.records) else f"{joined(own)}: {note}" for note, own in having.items()]
    return first_few(notes, "fit.json")


def _rows_used(levels: Levels) -> str:
    used = sum(record["rows_used"] for record in levels.records.values())
    given = sum(dataset.given_size for dataset in levels.analysis.levels.values())
    return f"In all, we used {counted(used, 'row')}{f' of {given:,}' if used < given else ''}."


def _mixing(levels: Levels) -> list[str]:
    """Over the levels that chains drew."""
    model, summary = levels.analysis.model, levels.summary
    chained = [label for label, record in levels.records.items() if record["method"] in CHAINS]
    names = [name for name, unknown in model.unknowns.items() if not (unknown.hidden or model.priors[name].discrete)]
    is_checked = summary["parameter"].isin(names) | summary["parameter"].str.startswith(tuple(f"{n}[" for n in names))
    checked = summary[is_checked & summary.iloc[:, 0].isin(chained)].dropna(subset="r_hat")
    diagnostics = (record["diagnostics"] for record in levels.records.values())
    counts = [own["divergences"] for own in diagnostics if "divergences" in own]
    return [methods.mixing(checked, sum(counts) if counts else None)] if len(checked) else []


def _methods(levels: Levels, checks: Goodness) -> Copyable:
    analysis, total = levels.analysis, len(levels.analysis.levels)
    data = f"each of {counted(total, 'level')} of {levels.column} separately"
    ways = joined([HOW[method] for method in dict.fromkeys(record["method"] for record in levels.records.values())])
    good = sum(record["trustworthy"] for record in levels.records.values())
    computed = f"The posteriors were computed {ways}; {good:,} of the {total:,} passed the computational checks."
    computed = " ".join([_rows_used(levels), computed, *_mixing(levels)])
    if checks.fits is not None:
        missed, checked = goodness.level_counts(checks)
        computed += (
            " We compared the data with simulations from the posterior predictive distribution, "
            f"and found a misfit at {len(missed):,} of {counted(checked, 'level')}."
        )
    return Copyable(
        " ".join(
            [
                *prose.described(analysis, data),
                computed,
                methods.closing(analysis, versions(), list(levels.records.values())),
            ]
        )
    )
