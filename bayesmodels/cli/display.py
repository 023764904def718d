"""Results as terminal text."""

import shutil
import textwrap
from collections.abc import Iterable, Sequence

import click
import pandas as pd
from rich.cells import cell_len

from bayesmodels.errors import printable
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.language.text import to_text
from bayesmodels.report.wording import (
    answer_parts,
    answer_text,
    as_dates,
    counted,
    decision_rows,
    level_counts,
    summarised,
    what_is_simulated,
    with_error,
)
from bayesmodels.results.fit import Fit, table_files
from bayesmodels.results.levels import Levels
from bayesmodels.results.priors import prior_table
from bayesmodels.results.rounding import bayes_factor, probability, rounded
from bayesmodels.results.units import date_writer

LEVELS_SHOWN = 8
MOST_PROBLEMS = 20
_PLAIN = str.maketrans({"\n": " ", "−": "-", "∞": "inf"})
"""Numbers in a terminal get pasted into code."""


def heading(text: str) -> None:
    click.secho(printable(text), bold=True)


def paragraph(text: str, colour: str | None = None, err: bool = False) -> None:
    width = min(shutil.get_terminal_size().columns, 100)
    click.secho(textwrap.fill(printable(text), width, break_on_hyphens=False), fg=colour, err=err)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> None:
    """The first `left` columns are text; the others are numbers, and are set to the right."""
    lines = [[printable(cell).translate(_PLAIN) for cell in row] for row in [header, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*lines)]
    click.echo()
    for number, line in enumerate(lines):
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths)]
        cells = [cell + gap if i < left else gap + cell for i, (cell, gap) in enumerate(zip(line, gaps))]
        click.secho("  ".join(cells).rstrip(), bold=number == 0)


def problems(found: list[str]) -> None:
    if found:
        click.secho("\nThis result is NOT to be trusted.", fg="red", bold=True, err=True)
    for problem in found[:MOST_PROBLEMS]:
        paragraph(f"- {problem}", err=True)
    if len(found) > MOST_PROBLEMS:
        paragraph(f"- and {len(found) - MOST_PROBLEMS:,} more, which the JSON file lists.", err=True)


def show_analysis(analysis: Analysis) -> None:
    heading(analysis.title)
    if analysis.config.by:
        paragraph(f"One model for each of {len(analysis.levels):,} levels of {analysis.config.by.text}. In the first:")
    paragraph(
        "; ".join([f"{analysis.rows_used:,} rows used", *level_counts(analysis)]) + "."
        if analysis.model.outcomes
        else "No data: the result is the prior."
    )
    if statements := [s for s in analysis.statements if s.relation == "=" or s.name in analysis.model.outcomes]:
        click.echo("\n" + "\n".join(f"  {printable(to_text(statement))}" for statement in statements))

    def number(value: float) -> str:
        return f"{value:.4g}" if abs(value) < float("inf") else ""

    rows = prior_table(analysis).itertuples(index=False)
    lines = [
        [name, prior + (f", which is {solved}" if solved else ""), *map(number, rest)]
        for name, prior, solved, *rest in rows
    ]
    table(["", "prior", "mean", "2.5%", "97.5%"], lines, left=2)
    _notes(analysis.notes)


def show(fitted: Fit | Levels) -> None:
    if isinstance(fitted, Levels):
        _show_levels(fitted)
    else:
        _show_fit(fitted)
    problems(fitted.problems)


def first_answer(fitted: Fit | Levels) -> str:
    if isinstance(fitted, Levels) or not fitted.answers:
        return ""
    label, found = next(iter(fitted.answers.items()))
    return answer_text(found, fitted.analysis.config.interval, date_writer(fitted.analysis, label))


def _show_levels(levels: Levels) -> None:
    heading(levels.analysis.title)
    paragraph(f"{len(levels.records):,} of {len(levels.analysis.levels):,} levels of {levels.column} were fitted.")
    singles = levels.summary[~levels.summary["parameter"].str.endswith("]")]
    shown = levels.answers if len(levels.answers) else singles
    shown = shown.set_axis(["level", "quantity", *shown.columns[2:]], axis=1).rename(columns={"mcse": "mcse_mean"})
    shown = shown[shown["level"].isin(list(levels.records)[: 4 * LEVELS_SHOWN])]
    cells = shown.assign(text=[_centre_text(levels.analysis, row) for _, row in shown.iterrows()])
    texts = cells.pivot_table("text", "level", "quantity", "first", "", sort=False).iloc[:, :4]
    table([levels.column, *texts.columns], [[label, *row] for label, row in zip(texts.index, texts.to_numpy())])
    paragraph("These are posterior means; summary.csv and answers.csv have every level, with intervals.")


def _centre_text(analysis: Analysis, row: pd.Series) -> str:
    if as_date := date_writer(analysis, row["quantity"]):
        return as_dates(as_date, row)[0]
    return probability(row["mean"], row["mcse_mean"]) if row.get("is_probability") else summarised(row)[0]


def _show_fit(fit: Fit) -> None:
    analysis = fit.analysis
    heading(analysis.title)
    extent = f"{counted(analysis.rows_used, 'row')}." if analysis.model.outcomes else ""
    paragraph(f"{extent} {fit.result.reason} {what_is_simulated(fit)}".strip())
    _estimates(fit)
    singles = [label for label in analysis.questions if label in fit.answers]
    interval = analysis.config.interval
    if rows := [[label, answer_text(fit.answers[label], interval, date_writer(analysis, label))] for label in singles]:
        table(["Question", "Answer"], rows, left=2)
    for label in fit.tables:
        _answers(fit, label)
    if rows := [
        [label, bayes_factor(h["log_bf"], h["mcse"]), with_error(h["log_bf"], h["mcse"])]
        for label, h in fit.hypotheses.items()
    ]:
        table(["Hypothesis", "Bayes factor", "its log"], rows, left=2)
    if fit.decisions:
        table(["Action", "expected utility", "expected loss", "chance of being best"], decision_rows(fit.decisions))
    _notes(fit.notes)


def _answers(fit: Fit, label: str) -> None:
    question = fit.analysis.questions[label]
    names = question.names(label)
    header = [f"{label}, by {', '.join(question.columns)}"]
    header += ["probability"] if question.is_probability else ["mean", str(fit.analysis.config.interval)]
    shown = names if len(names) <= 4 * LEVELS_SHOWN else names[:LEVELS_SHOWN]
    as_date = date_writer(fit.analysis, label)
    lines = [[name[len(label) + 1 : -1], *answer_parts(fit.answers[name], as_date)] for name in shown]
    if more := len(names) - len(shown):
        lines.append([f"{more:,} more in {table_files(fit.analysis)[label]}", "", ""])
    table(header, [line[: len(header)] for line in lines])


def _estimates(fit: Fit) -> None:
    analysis, lines, start = fit.analysis, [], 0
    header = ["", "mean", "sd", str(analysis.config.interval), *(["ESS", "R-hat"] if len(fit.sampled) else [])]
    for name, quantity in fit.model.reported.items():
        size = quantity.plate.size
        shown = size if size <= 4 * LEVELS_SHOWN else LEVELS_SHOWN // 2
        for label, row in fit.summary.iloc[start : start + shown].iterrows():
            lines.append([str(label), *summarised(row), rounded(row["ess_bulk"], -1), rounded(row["r_hat"], 3)])
        if size > shown:
            lines.append([f"{name}: {size - shown:,} more", *[""] * 5])
        start += size
    table(header, [line[: len(header)] for line in lines])


def _notes(notes: list[str]) -> None:
    if notes:
        click.echo()
    for note in notes:
        paragraph(f"Note: {note}")
