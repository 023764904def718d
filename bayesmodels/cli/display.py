"""Results as terminal text."""

import shutil
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from bayesmodels.analysis.rounding import bayes_factor, decimals, probability, rounded
from bayesmodels.errors import printable
from bayesmodels.language.text import to_text

if TYPE_CHECKING:
    from bayesmodels.analysis.fit import Fit
    from bayesmodels.analysis.levels import Levels
    from bayesmodels.analysis.questions import Answer
    from bayesmodels.model.analysis import Analysis

LEVELS_SHOWN = 8
MOST_PROBLEMS = 20


def heading(text: str) -> None:
    click.secho(printable(text), bold=True)


def paragraph(text: str, colour: str | None = None, err: bool = False) -> None:
    width = min(shutil.get_terminal_size().columns, 100)
    click.secho(textwrap.fill(printable(text), width, break_on_hyphens=False), fg=colour, err=err)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> None:
    """The first `left` columns are text; the others are numbers, and are set to the right."""
    from rich.cells import cell_len

    lines = [[printable(cell).replace("\n", " ") for cell in row] for row in [header, *rows]]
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


def show_analysis(analysis: "Analysis") -> None:
    from bayesmodels.analysis.priors import prior_table

    heading(analysis.title)
    if analysis.config.by:
        paragraph(f"One model for each of {len(analysis.levels):,} levels of {analysis.config.by.text}. In the first:")
    levels = {u.key: analysis.layout.level(u.key).size for u in analysis.unknowns.values() if u.key}
    groups = [f"{size:,} levels of {', '.join(key)}" for key, size in levels.items() if key[0] in analysis.dataset]
    paragraph(
        "; ".join([f"{analysis.rows_used:,} rows used", *groups]) + "."
        if analysis.outcomes
        else "No data: the result is the prior."
    )
    if statements := [s for s in analysis.statements if s.relation == "=" or s.name in analysis.outcomes]:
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


def show(fitted: "Fit | Levels") -> None:
    from bayesmodels.analysis.levels import Levels

    if isinstance(fitted, Levels):
        _show_levels(fitted)
    else:
        _show_fit(fitted)
    problems(fitted.problems)


def _show_levels(levels: "Levels") -> None:
    heading(levels.analysis.title)
    paragraph(f"{len(levels.records):,} of {len(levels.analysis.levels):,} levels of {levels.column} were fitted.")
    singles = levels.summary[~levels.summary["parameter"].str.endswith("]")].rename(columns={"parameter": "question"})
    shown = levels.answers if len(levels.answers) else singles
    means = shown.pivot_table("mean", levels.column, "question", sort=False).iloc[:, :4]
    rows = [[label, *(f"{mean:.3g}" for mean in row)] for label, row in zip(means.index, means.to_numpy())]
    table([levels.column, *means.columns], rows[: 4 * LEVELS_SHOWN])
    paragraph("These are posterior means; summary.csv and answers.csv have every level, with intervals.")


def _show_fit(fit: "Fit") -> None:
    analysis, interval = fit.analysis, fit.analysis.config.interval
    heading(analysis.title)
    paragraph(
        f"{analysis.rows_used:,} row{'s' * (analysis.rows_used != 1)}. " * bool(analysis.outcomes) + fit.result.reason
    )
    lines, start, sampled = [], 0, fit.summary["r_hat"].notna().any() and fit.result.is_chain
    for name, (_, key) in analysis.reported.items():
        size = analysis.layout.level(key).size
        shown = size if size <= 4 * LEVELS_SHOWN else LEVELS_SHOWN // 2
        for label, row in zip(fit.summary.index[start:], fit.summary.to_numpy()[start : start + shown]):
            mean, sd, _, lower, upper, mcse, ess, _, r_hat = row
            numbers = [rounded(value, decimals(sd, mcse)) for value in (mean, sd, lower, upper)]
            lines.append(
                [
                    label,
                    *numbers[:2],
                    " to ".join(numbers[2:]),
                    *([rounded(ess, -1), rounded(r_hat, 3)] if sampled else []),
                ]
            )
        lines += [[f"{name}: {size - shown:,} more", *[""] * (5 if sampled else 3)]] * (size > shown)
        start += size
    table(["", "mean", "sd", str(interval), *(["ESS", "R-hat"] if sampled else [])], lines)
    if fit.answers:
        table(
            ["Question", "Answer"],
            [[label, answer_text(found, str(interval))] for label, found in fit.answers.items()],
            left=2,
        )
    if fit.hypotheses:
        rows = [
            [label, bayes_factor(h["log_bf"]), f"{h['log_bf']:.2f} ± {h['mcse']:.2f}"]
            for label, h in fit.hypotheses.items()
        ]
        table(["Hypothesis", "Bayes factor", "its log"], rows, left=2)
    if fit.decisions:
        rows = [
            [
                a,
                f"{d['expected_utility']:,.4g}",
                f"{d['expected_loss']:,.3g}",
                probability(d["p_best"], d["mcse"] and 0.01),
            ]
            for a, d in fit.decisions.items()
        ]
        table(["Action", "expected utility", "expected loss", "chance of being best"], rows)
    _notes(fit.notes)


def answer_text(found: "Answer", interval: str) -> str:
    if found.undefined:
        return "undefined"
    if found.is_probability:
        return f"probability {probability(found.mean, found.mcse)}"
    mean, lower, upper = (
        rounded(value, decimals(found.sd, found.mcse)) for value in (found.mean, found.lower, found.upper)
    )
    return f"{mean or 'no mean'} ({interval} {lower} to {upper})"


def _notes(notes: list[str]) -> None:
    if notes:
        click.echo()
    for note in notes:
        paragraph(f"Note: {note}")
